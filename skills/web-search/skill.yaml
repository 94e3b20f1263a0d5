version: 1.0.0
owner: skill-sandbox
entry: index.ts
form: function
triggers:
  - search the web
  - look this up online
  - find recent news about a topic
do_not_use_when:
  - the URL is already known (use page-fetch)
  - the query would hold private data, since it goes to outside search engines
parameters:
  type: object
  required: [query]
  properties:
    query:
      type: string
      minLength: 1
      maxLength: 1000
      description: The words to search for.
    limit:
      type: integer
      minimum: 1
      maximum: 50
      default: 10
      description: The most results to return.
    page:
      type: integer
      minimum: 1
      description: Which page of results, counting from 1.
    language:
      type: string
      description: A language code, such as en or zh-CN. By default the server's.
    category:
      type: string
      description: One of the server's categories, such as general, news, science or it.
    timeRange:
      enum: [day, week, month, year]
      description: Only results from the last such period.
returns:
  type: object
  required: [query, results, answers, suggestions, failedEngines]
  properties:
    query: { type: string }
    results:
      type: array
      items:
        type: object
        required: [title, url, snippet, published]
        properties:
          title: { type: string }
          url: { type: string }
          snippet: { type: string }
          published: { type: [string, "null"] }
    answers: { type: array, items: { type: string }, description: "Direct answers, such as the result of a sum." }
    suggestions: { type: array, items: { type: string }, description: Other queries to try. }
    failedEngines: { type: array, items: { type: string }, description: "Engines that gave no answer, and why." }
