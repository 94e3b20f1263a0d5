version: 1.0.0
owner: skill-sandbox
entry: index.ts
form: function
triggers:
  - read this page
  - what does this link say
  - get the text of a URL
do_not_use_when:
  - the URL is not known yet (use web-search)
  - the page needs a login or JavaScript
  - the URL is a PDF, an image or another binary file
parameters:
  type: object
  required: [url]
  properties:
    url:
      type: string
      pattern: "^[Hh][Tt][Tt][Pp][Ss]?://"
      description: The page's address, starting with http:// or https://.
    maxChars:
      type: integer
      minimum: 1
      maximum: 150000
      default: 20000
      description: The most characters of text to return.
    offset:
      type: integer
      minimum: 0
      default: 0
      description: Where in the text to start. For the next part of a long page, give the last result's nextOffset.
returns:
  type: object
  required: [url, contentType, title, text, totalChars, nextOffset]
  properties:
    url: { type: string, description: The address after any redirects. }
    contentType: { type: string }
    title: { type: [string, "null"] }
    text: { type: string }
    totalChars: { type: integer, description: The length of the whole text. }
    nextOffset: { type: [integer, "null"], description: "Where the next part starts, or null after the last." }
