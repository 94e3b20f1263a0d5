# Requests for the skills in skills/, model-labelled. Try: sandbox eval examples/cases.yaml
cases:
  - request: "Give me the key sentence of this text: Tides rise twice a day. The moon pulls the tides. I like tea."
    skill: summarize
    input: { text: Tides rise twice a day. The moon pulls the tides. I like tea., sentences: 1 }
    result: { summary: Tides rise twice a day. }
    answer: tides
  - request: Boil this long article down to its gist
    skill: summarize
  - request: 请总结这篇文章
    skill: summarize
  - request: Which columns of sales.csv have missing values?
    skill: csv-summary
  - request: What is in this table?
    skill: csv-summary
  - request: Total the revenue in orders.csv by country, as an Excel file
    skill: csv-group-report
  - request: What does https://example.com/pricing say?
    skill: page-fetch
  - request: Summarize the article at https://example.com/news
    skill: page-fetch
  - request: Find recent news about solid-state batteries
    skill: web-search
  - request: Write me a brief on heat pumps, with sources
    skill: research-brief
  - request: What do people online say about four-day weeks?
    skill: [research-brief, web-search]
  - request: Thanks, goodbye!
    skill: none
  - request: Translate this text into French
    skill: none
  - request: What is 17 times 3?
    skill: none
    answer: 51
