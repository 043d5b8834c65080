kind: explore
