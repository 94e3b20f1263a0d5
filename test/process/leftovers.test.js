/** Processes that a script leaves running. */
import assert from 'node:assert/strict';
import { python, shell, processTest as test } from '../support/engine.js';

test('a warning names the server that a script left running', async () => {
  const { data, meta } = await shell(`python3 -m http.server 8123 --bind 127.0.0.1 >/dev/null 2>&1 &
    until curl -s --noproxy '*' -o /dev/null http://127.0.0.1:8123; do sleep 0.1; done
    printf http://127.0.0.1:8123`);
  assert.equal(data, 'http://127.0.0.1:8123');
  assert.equal(meta.warnings.length, 1);
  assert.match(meta.warnings[0], /ended 1 process .*: "python3 -m http.server 8123 --bind 127.0.0.1"\./);
});

test('processes in a session of their own are counted, and the first five are named', async () => {
  const { meta } = await python(`import subprocess
for n in range(7): subprocess.Popen(["sleep", str(100 + n)], start_new_session=True)
print("started")`);
  assert.match(meta.warnings[0], /ended 7 processes .*"sleep 100", .*"sleep 104", and 2 more\./);
});

test('a script that ends its own processes, or whose last one finishes its output, gets no warning', async () => {
  const { data, meta } = await shell('exec > >(cat); sleep 100 & kill $!; wait $!; printf done');
  assert.deepEqual([data, meta.warnings], ['done', []]);
});
