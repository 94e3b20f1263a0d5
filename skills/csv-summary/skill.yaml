version: 1.0.0
owner: skill-sandbox
entry: index.ts
form: function
triggers:
  - summarize this CSV
  - what columns does this table have
  - how many values are missing
  - what is the average of a column
do_not_use_when:
  - the file is an Excel workbook, JSON or prose
  - rows have to be filtered, joined, grouped or changed
parameters:
  type: object
  properties:
    file:
      type: string
      minLength: 1
      description: The table's path in the working directory, or just its name. By default the only file, or the only CSV or TSV.
    separator:
      type: string
      minLength: 1
      maxLength: 1
      description: The character between fields. By default it is found among comma, semicolon, tab and bar.
    header:
      type: boolean
      description: Whether the table's first row names the columns. By default it does.
    skipLines:
      type: integer
      minimum: 0
      description: How many lines stand above the table. By default titles are found and skipped.
    decimal:
      enum: [".", ","]
      description: The decimal mark. By default it is found from the values.
    dateOrder:
      enum: [dmy, mdy]
      description: Whether 01/02/2026 has the day or the month first. By default it is found from the values.
    encoding:
      type: string
      default: utf-8
      description: The file's encoding, such as windows-1252, utf-16le or gbk.
    top:
      type: integer
      minimum: 0
      maximum: 100
      default: 5
      description: How many of a text column's commonest values to list.
returns:
  type: object
  required: [file, separator, rows, columns, warnings]
  properties:
    file: { type: string }
    separator: { type: string }
    rows: { type: integer, description: "Rows of data, without the header and empty rows." }
    columns:
      type: array
      items:
        type: object
        required: [name, type, missing]
        properties:
          name: { type: string }
          type: { enum: [integer, number, date, boolean, text, empty] }
          missing: { type: integer }
    warnings: { type: array, items: { type: string }, description: What was left out or guessed. }
