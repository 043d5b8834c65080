helps: true
