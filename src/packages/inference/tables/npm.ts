/** Well-known npm packages. An import names its package, but only these names are trusted to exist as meant. */
import { toSet } from './words.ts';

export const KNOWN_NPM_PACKAGES = toSet(`
  @actions/core @anthropic-ai/sdk @aws-sdk/client-s3 @axe-core/playwright @azure/identity @babel/core @babel/generator
  @babel/parser @babel/traverse @babel/types @clack/prompts @elastic/elasticsearch @faker-js/faker @google/genai
  @google/generative-ai @huggingface/hub @huggingface/inference @huggingface/transformers @iarna/toml
  @inquirer/prompts @marp-team/marp-cli @marp-team/marp-core @mermaid-js/mermaid-cli @modelcontextprotocol/sdk
  @mozilla/readability @napi-rs/canvas @notionhq/client @octokit/core @octokit/rest @pdf-lib/fontkit @playwright/test
  @resvg/resvg-js @slack/web-api @supabase/supabase-js @xmldom/xmldom acorn acorn-walk adm-zip ai ajv ajv-formats
  archiver axe-core axios bcryptjs better-sqlite3 bignumber.js body-parser boxen canvas chalk chart.js cheerio
  chokidar chroma-js cli-progress cli-table3 color commander cors cron-parser cross-spawn crypto-js css-tree csv
  csv-parse csv-parser csv-stringify csv-writer culori d3 dagre date-fns dayjs debug decimal.js deepmerge diff docx
  docxtemplater dompurify dotenv echarts ejs esbuild eslint ethers exceljs execa express fast-csv fast-glob
  fast-xml-parser fastify fflate file-type fluent-ffmpeg form-data front-matter fs-extra fuse.js glob globby
  googleapis got graphql gray-matter handlebars he highlight.js hono html-to-text htmlparser2 https-proxy-agent
  iconv-lite ignore image-size ini inquirer ioredis jest jimp joi jose js-yaml jsdom json5 jsonc-parser jsonwebtoken
  jspdf jszip katex kleur ky lighthouse linkedom lodash lodash-es luxon mammoth markdown-it marked mathjs meow mermaid
  micromatch mime mime-types minimatch minimist mkdirp mocha moment moment-timezone mongodb mongoose ms mustache
  mysql2 nanoid node-fetch node-html-parser nodemailer nunjucks octokit open openai ora p-limit p-map p-queue p-retry
  pako papaparse parse5 pdf-lib pdf-parse pdfjs-dist pdfkit pdfmake pg picocolors picomatch pino pixelmatch pizzip
  playwright playwright-core pngjs postcss pptxgenjs prettier prompts puppeteer puppeteer-core qrcode qs ramda react
  react-dom react-icons redis rehype rehype-stringify remark remark-gfm remark-parse remark-rehype remark-stringify
  rimraf rss-parser rxjs sanitize-html sass satori semver sharp shelljs shiki simple-git slugify smol-toml sql.js
  sqlite3 string-width strip-ansi stripe svgo tar terser tesseract.js tinycolor2 toml ts-morph ts-node tsx turndown
  turndown-plugin-gfm typescript underscore undici unified unist-util-visit unzipper uuid validator vega vega-lite
  viem vite vitest which winston ws xlsx xml2js xmlbuilder2 yaml yargs yauzl yup zod zx`);
