/** A typical use of each package. A program's argument is the result of `require`, or the namespace of `import`. */
export default {
  async axios({ default: axios }) {
    const api = axios.create({ baseURL: process.env.A, timeout: 20_000, headers: { 'x-client': 'skill' } });
    api.interceptors.request.use((config) => ({ ...config, params: { ...config.params, page: 2 } }));
    console.log((await api.get('/echo', { params: { q: 'two words' } })).data);
    console.log((await api.post('/echo', { name: 'é' }, { auth: { username: 'a', password: 'b' } })).data);
    console.log((await api.put('/echo', new URLSearchParams({ a: '1 2' }))).data);
    console.log((await api.get('/moved')).data.url, (await api.get('/zipped')).data);
    console.log((await api.get('/bytes', { responseType: 'arraybuffer' })).data);
    console.log(Buffer.concat(await (await api.get('/bytes', { responseType: 'stream' })).data.toArray()));
    console.log((await api.postForm('/echo', { field: 'value' })).data.body.includes('name="field"\r\n\r\nvalue'));
    await api
      .get('/absent')
      .catch((error) => console.log(axios.isAxiosError(error), error.code, error.response.status));
    await api.get('/never', { timeout: 50 }).catch((error) => console.log(error.code));
    await api.get('/never', { signal: AbortSignal.timeout(50) }).catch((error) => console.log(error.code));
  },

  async 'node-fetch'({ default: fetch, FormData, Blob }) {
    const get = (path, options) => fetch(process.env.A + path, options);
    const posted = await get('/echo', { method: 'POST', body: '{"a":1}', headers: { 'x-client': 'skill' } });
    console.log(posted.ok, posted.headers.get('content-type'), await posted.json());
    const moved = await get('/moved', { referrer: process.env.A });
    console.log(moved.redirected, (await moved.json()).url, await (await get('/zipped')).text());
    console.log(await (await get('/bytes')).arrayBuffer(), (await get('/absent')).status);
    const body = new FormData();
    body.set('file', new Blob(['contents']), 'a.txt');
    console.log((await (await get('/echo', { method: 'POST', body })).json()).body.includes('\r\n\r\ncontents\r\n'));
    await get('/never', { signal: AbortSignal.timeout(50) }).catch((error) => console.log(error.name));
  },

  async dotenv({ config, parse }) {
    const { writeFileSync } = await import('node:fs');
    writeFileSync('.env', '# comment\nGREETING=other\nexport KEY="two\\nlines"\nPLAIN=a b # comment\n');
    console.log(config({ quiet: true }).parsed, process.env.GREETING, process.env.KEY, parse(Buffer.from("A='1'")));
    console.log(config({ path: 'absent', quiet: true }).error.code);
  },

  async commander({ Command, Option }) {
    const program = new Command('greet').version('1.0.0').description('Greets.');
    program.requiredOption('-n, --name <name>', 'whom').argument('[mark]');
    program.addOption(new Option('--greeting <word>').env('GREETING').choices(['hello', 'hi']));
    program.command('list', { hidden: true }).action(() => {});
    program.command('add <item>').description('Adds one.');
    await program.action(async (mark, options) => console.log(mark, options)).parseAsync();
    program.outputHelp();
    program.parse(['--unknown'], { from: 'user' });
  },

  async zod({ z }) {
    const order = z.object({
      id: z.uuid(),
      email: z.email(),
      site: z.url().optional(),
      count: z.coerce.number().int().positive().default(1),
      items: z.array(
        z.discriminatedUnion('kind', [z.object({ kind: z.literal('a') }), z.object({ kind: z.literal('b') })]),
      ),
    });
    const id = '123e4567-e89b-42d3-a456-426614174000';
    console.log(
      order.parse({ id, email: 'a@b.example', site: 'https://b.example', count: '3', items: [{ kind: 'a' }] }),
    );
    console.log(z.prettifyError(order.safeParse({ id: 1, email: 'x', site: 'y', items: [{}] }).error));
    console.log(JSON.stringify(z.toJSONSchema(order)));
    console.log(
      await z
        .string()
        .transform(async (text) => text.length)
        .parseAsync('abc'),
    );
  },

  cheerio({ load, loadBuffer }) {
    const $ = load('<title>A &amp; B</title><ul><li class=a><a href="/1">One</a><li><a href="2">Tw&ouml;</ul>');
    console.log($('title').text(), $('li:not(.a) > a').attr('href'), $.extract({ links: ['a'] }));
    $('li').first().addClass('b').append('<b>new</b>');
    console.log($.html(), load('<a><b c="1"/></a>', { xml: true }).xml());
    console.log(loadBuffer(Buffer.from('<meta charset="windows-1252"><p>caf\xe9', 'latin1'))('p').text());
  },

  async lodash(given) {
    const _ = given.default ?? given;
    const rows = _.times(6, (n) => ({ n, kind: n % 2 ? 'odd' : 'even' }));
    console.log(
      _(rows)
        .groupBy('kind')
        .mapValues((group) => _.sumBy(group, 'n'))
        .value(),
    );
    console.log(_.merge(_.cloneDeep({ a: [new Date(0), Buffer.from('a')] }), { b: new Map([[1, 2]]) }));
    console.log(_.template('Hi <%- name %>')({ name: '<b>' }), _.kebabCase('Déjà Vu'), _.isBuffer(Buffer.alloc(1)));
    console.log(await new Promise((resolve) => _.times(3, _.debounce(resolve, 5))));
  },

  'date-fns'({ parseISO, format, addBusinessDays, formatDistance, eachMonthOfInterval, parse, intlFormat }) {
    const start = parseISO('2024-02-28T12:30:00Z');
    const end = addBusinessDays(start, 45);
    console.log(
      format(end, "EEEE, do MMMM yyyy 'at' p"),
      formatDistance(start, end),
      eachMonthOfInterval({ start, end }),
    );
    console.log(parse('31.12.23', 'dd.MM.yy', start), intlFormat(start, { month: 'long' }, { locale: 'de' }));
  },

  'js-yaml'({ load, loadAll, dump }) {
    const data = load('base: &base {retries: 3}\njobs:\n  - name: é\n    with: *base\n    run: |\n      a\n      b\n');
    console.log(JSON.stringify(data), dump(data), loadAll('1\n---\n[2]'));
    try {
      load('a: [1\nb: 2');
    } catch (error) {
      console.log(error.name, error.message);
    }
  },

  async papaparse(given) {
    const Papa = given.default ?? given;
    const { createReadStream, writeFileSync } = await import('node:fs');
    writeFileSync(
      'a.csv',
      Papa.unparse([
        { name: 'a, "b"', n: 1 },
        { name: 'é\nc', n: 2.5 },
      ]),
    );
    console.log(Papa.parse('a;b\n1;true\n2', { header: true, dynamicTyping: true }));
    console.log(
      (await new Promise((complete) => Papa.parse(createReadStream('a.csv'), { header: true, complete }))).data,
    );
    for await (const row of createReadStream('a.csv').pipe(Papa.parse(Papa.NODE_STREAM_INPUT))) console.log(row);
  },

  async marked({ marked, Marked }) {
    const text = '# Title\n\n- [x] *one* <https://a.example>\n\n| a | b |\n|---|--:|\n| `1` | é |\n\n```js\n1 < 2\n```';
    console.log(
      marked.parse(text),
      marked.lexer(text).map(({ type }) => type),
    );
    const renderer = { heading: ({ text, depth }) => `${depth}: ${text}\n` };
    console.log(await new Marked({ async: true, renderer }).parse('## Two'));
  },

  async 'pdf-lib'({ PDFDocument, StandardFonts, rgb }) {
    const { readFileSync, writeFileSync } = await import('node:fs');
    const options = { updateMetadata: false };
    const made = await PDFDocument.create(options);
    const font = await made.embedFont(StandardFonts.Helvetica);
    made.addPage().drawText('Café', { font, x: 50, y: 700, color: rgb(0, 0.5, 0) });
    made.setTitle('Report');
    writeFileSync('a.pdf', await made.save());
    const read = await PDFDocument.load(readFileSync('a.pdf'), options);
    for (const page of await read.copyPages(made, [0])) read.addPage(page);
    writeFileSync('b.pdf', await read.save());
    console.log(read.getTitle(), read.getPageCount(), font.widthOfTextAtSize('Café', 12));
  },
};
