version: 1.0.0
owner: skill-sandbox
entry: script.py
triggers:
  - total sales by region
  - group this CSV and make an Excel report
  - average of a column for each category
do_not_use_when:
  - the input is an Excel workbook
  - rows have to be filtered or joined
parameters:
  type: object
  required: [file_path, group_by, agg_column]
  properties:
    file_path: { type: string, minLength: 1, description: The CSV file's path in the working directory. }
    group_by: { type: string, minLength: 1, description: The column whose values name the groups. }
    agg_column: { type: string, minLength: 1, description: The column to aggregate. }
    agg_func: { enum: [sum, mean, count, max, min], default: sum, description: What to work out for each group. }
    output_path: { type: string, minLength: 1, default: report.xlsx, description: Where to write the workbook. }
    decimal: { enum: [".", ","], description: The decimal mark. By default it is found from the values. }
    encoding: { type: string, default: utf-8, description: "The file's encoding, such as windows-1252 or utf-16." }
returns:
  type: object
  required: [output_path, group_by, agg_column, agg_func, rows, group_count, groups, warnings]
  properties:
    output_path: { type: string }
    group_by: { type: string, description: "The column that was used, as the file spells it." }
    agg_column: { type: string }
    agg_func: { type: string }
    rows: { type: integer }
    group_count: { type: integer }
    groups: { type: array, items: { type: object, required: [group, value] }, description: The first 100 groups. }
    warnings: { type: array, items: { type: string }, description: What was left out or kept apart. }
