version: 1.0.0
owner: skill-sandbox
entry: index.ts
form: function
triggers:
  - research this topic
  - write a brief with sources
  - what do several sources say about this
do_not_use_when:
  - a list of links is enough (use web-search)
  - there is one known page to read (use page-fetch)
  - the query would hold private data, since it goes to outside search engines
permissions:
  calls: [web-search, page-fetch, summarize]
parameters:
  type: object
  required: [query]
  properties:
    query:
      type: string
      minLength: 1
      maxLength: 1000
      description: What to research, as words to search for.
    pages:
      type: integer
      minimum: 1
      maximum: 10
      default: 3
      description: How many of the top results to read.
    sentences:
      type: integer
      minimum: 1
      maximum: 10
      default: 2
      description: The most sentences to quote from each page.
returns:
  type: object
  required: [query, brief, sources, failed, failedEngines]
  properties:
    query: { type: string }
    brief: { type: string, description: "A paragraph for each source, which ends in that source's number." }
    sources:
      type: array
      items:
        type: object
        required: [title, url, summary]
        properties:
          title: { type: string }
          url: { type: string, description: The address after any redirects. }
          summary: { type: string }
    failed:
      type: array
      items:
        type: object
        required: [url, skill, code, message]
        properties:
          url: { type: string }
          skill: { enum: [page-fetch, summarize], description: The step that failed. }
          code: { type: string }
          message: { type: string }
    failedEngines: { type: array, items: { type: string }, description: "Search engines that gave no answer, and why." }
