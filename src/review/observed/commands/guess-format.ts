/** Recognizes a file format from the words that name it, or from the code that reads it. */

/** The first match counts. */
const FORMATS: [extension: string, words: RegExp, code?: RegExp][] = [
  ['pdf', /\bpdfs?\b/, /pypdf|PyPDF|pdfplumber|\bfitz\b|pdf2image|pdf-lib/],
  ['docx', /\b(docx?|word)\b/, /from docx|import docx|mammoth/],
  ['pptx', /\b(pptx?|powerpoint|presentation|slides?|deck)\b/, /from pptx|import pptx/],
  ['csv', /\b(csv|dataset)\b/, /read_csv|csv\.(Dict)?[rR]eader/],
  ['xlsx', /\b(xlsx?|excel|spreadsheet|workbook)\b|表格/, /load_workbook|read_excel/],
  ['jpg', /\b(jpe?g|photo)\b/],
  ['png', /\b(png|images?|img|screenshot|picture|logo|icon)\b|图片|图像/, /Image\.open|imread/],
  ['wav', /\b(wav|audio|recording|voice)\b|音频/],
  ['mp4', /\b(mp4|video)\b|视频/],
  ['jsonl', /\bjsonl\b/],
  ['json', /\bjson\b/, /json\.load\(|json\.loads\([\w.()]{0,40}(read|raw|stdin)|JSON\.parse\((await )?(fs\.)?read/],
  ['yaml', /\bya?ml\b/, /yaml\.(safe_)?load/],
  ['html', /\bhtml?\b/, /BeautifulSoup|HTMLParser/],
  ['xml', /\bxml\b/, /ElementTree/],
  ['svg', /\bsvg\b/],
  ['zip', /\b(zip|archive)\b/],
  ['py', /\b(py|python|script|code)\b/, /ast\.parse/],
  ['md', /\b(md|markdown|readme|article|draft|notes?)\b|文章/],
  ['txt', /\b(txt|text|prompt)\b/],
];

const MENTIONED_EXTENSION = /(?<=\.)(pdf|docx|pptx|xlsx|csv|png|jpg|wav|mp4|json|yaml|html|xml|svg|md|txt)\b(?![(.])/g;

/** This and the next function return the format's extension. */
export const findNamedFormat = (words: string): string | undefined =>
  FORMATS.find(([, pattern]) => pattern.test(words))?.[0];

export function findReadFormat(source: string): string | undefined {
  const byLibrary = FORMATS.find(([, , code]) => code?.test(source))?.[0];
  const mentions = Map.groupBy(source.match(MENTIONED_EXTENSION) ?? [], (extension) => extension);
  return byLibrary ?? [...mentions.values()].sort((a, b) => b.length - a.length)[0]?.[0];
}
