version: 0.1.0
owner: skill-sandbox
entry: index.js
triggers: [say hello, greet someone]
do_not_use_when: [the greeting has to be sent to someone]
parameters:
  name: { type: string, required: true, description: Who to greet. }
returns:
  type: object
  properties:
    greeting: { type: string }
