/** Differential tests of `Blob`, `File` and `FormData`. */
export default {
  'builds and slices a Blob': ({ settle }) => {
    const blob = new Blob(['ab', new Uint16Array([0x6463]), new DataView(new ArrayBuffer(1)), 5, null], {
      type: 'A/b',
    });
    return settle(
      () => [blob, blob.slice(1, -1, 'X/y'), blob.slice(5, 2), new Blob(), new Blob([], { type: 'é' })],
      () => blob.slice(-5).text(),
      () => blob.slice(0, 3).arrayBuffer(),
      () => new Blob(['a\r\nb\n'], { endings: 'native' }).bytes(),
      () => new Blob('text'),
      () => new Blob([], { endings: 'other' }),
    );
  },
  'a Blob copies the bytes that it receives and returns': async () => {
    const bytes = new Uint8Array([1, 2]);
    const blob = new Blob([bytes]);
    bytes.fill(0);
    (await blob.bytes()).fill(0);
    const { value } = await blob.stream().getReader({ mode: 'byob' }).read(new Uint8Array(8));
    console.log(value, await blob.bytes(), await Array.fromAsync(new Blob([]).stream()));
  },
  'gives a File its name and time': ({ require, show }) => {
    const file = new File(['é'], 'a/b.txt', { type: 'text/plain', lastModified: new Date(5) });
    show(
      () => [file, file instanceof Blob, file.slice(1), Object.keys(file), `${file}`],
      () => [require('node:buffer').File === File, Date.now() - new File([], 1).lastModified < 60_000],
      () => new File([]),
    );
  },
  'changes and prints a form': ({ show }) => {
    const form = new FormData();
    for (const [name, value] of [
      ['a', 1],
      ['b', null],
      ['a', {}],
      ['c', 'x'],
    ])
      form.append(name, value);
    show(
      () => form,
      () => [form.set('a', 'one'), form.delete('c'), [...form], [...form.values()], form.get('c')],
      () => [form.set('f', new Blob(['x'])), form.get('f').name, form.get('f') instanceof File],
      () => [form.set('f', new File([], 'old', { lastModified: 3 }), 'new'), form.get('f')],
      () => form.append('a', 'text', 'name.txt'),
      () => form.append('a'),
      () => new FormData({}),
    );
  },
  'parses the form that it sent': async () => {
    const body = new FormData();
    body.append('é"\n', 'a\nb ✓');
    body.append('empty', '');
    body.append('file', new File([new Uint8Array([255, 13, 10, 45, 45, 0])], 'ü".bin'));
    const form = await (await fetch(`${process.env.A}/mirror`, { method: 'POST', body })).formData();
    for (const [name, value] of form)
      console.log([name], value.bytes ? [value.name, value.type, await value.bytes()] : [value]);
  },
  "parses another writer's multipart body, and refuses a broken one": ({ settle }) => {
    const parse =
      (lines, type = 'Multipart/Form-Data; boundary="a b"') =>
      async () => {
        const form = await new Response(lines.join('\r\n'), { headers: { 'content-type': type } }).formData();
        return Promise.all(
          [...form].map(async ([name, value]) => [name, value.name, value.type, await (value.text?.() ?? value)]),
        );
      };
    const start = ['--a b', 'content-disposition: form-data; name="x"; filename="f; g"'];
    return settle(
      parse([...start, '', 'text', '--a b--', '']),
      parse([...start, 'Content-Type: a/b', 'Content-Transfer-Encoding: base64', '', 'aGk=', '--a b--']),
      parse(['--a b--']),
      parse([...start, '', 'never closed']),
      parse(['--a b', 'X: 1', '', 'no name', '--a b--']),
      parse([], 'multipart/form-data'),
      parse(['a=1'], 'text/plain'),
      parse(['a=1+2&a=%E2%9C%93&b'], 'application/x-www-form-urlencoded; charset=utf-8'),
    );
  },
};
