version: 1.0.0
owner: skill-sandbox
entry: index.ts
form: function
triggers:
  - summarize this text
  - give me the key sentences
  - 总结这篇文章
do_not_use_when:
  - the summary has to be reworded or translated
  - the file is a table (use csv-summary)
  - there is only a URL (use page-fetch first)
parameters:
  type: object
  properties:
    text:
      type: string
      description: The text to summarize. Give this or file.
    file:
      type: string
      minLength: 1
      description: The path of a UTF-8 text or Markdown file in the working directory. Give this or text.
    sentences:
      type: integer
      minimum: 1
      maximum: 50
      default: 3
      description: The most sentences to keep.
returns:
  type: object
  required: [summary, sentences, totalSentences]
  properties:
    summary: { type: string, description: The chosen sentences as one text. }
    sentences: { type: array, items: { type: string } }
    totalSentences: { type: integer, description: How many sentences the whole text has. }
