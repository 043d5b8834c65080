# The product's Context7 docs, retrieved for each question and as a tool: arms=context7 product=NAME
docs: docs:context7
agent: agent:context7
