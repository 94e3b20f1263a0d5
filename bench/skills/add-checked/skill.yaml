name: add-checked
description: Adds two numbers.
parameters:
  type: object
  properties: { a: { type: number }, b: { type: number } }
  required: [a, b]
