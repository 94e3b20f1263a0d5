version: 0.1.0
entry: index.js
parameters:
  name: { type: string, required: true, description: Who to greet. }
