/** How a command from a skill's instructions is rewritten for the sandbox. test/process/commands.test.js runs some. */
import assert from 'node:assert/strict';
import { homedir } from 'node:os';
import test from 'node:test';
import { rewriteCommand, rewriteScript } from '../../src/shell/rewrite.ts';
import { UserFiles } from '../../src/shell/user-files.ts';

const FILES = 'SKILL.md README.md data.csv main.py scripts/a.py scripts/b.sh assets/logo.png examples/one.json';
const skill = {
  name: 'demo',
  location: { folder: '/home/me/My Skills/demo-dir' },
  sources: ['/home/me/link'],
  snapshot: { files: new Map(FILES.split(' ').map((path) => [path, { bytes: Buffer.from('#!/bin/sh') }])) },
};
const rewrite = (text, userPaths) => rewriteCommand(text, skill, { user: new UserFiles(userPaths) }).command;

/** Each line is a command and, after `=>`, its rewritten form. A line without one must stay as it is. */
function check(lines, userPaths) {
  const cases = lines.split('\n').flatMap((line) => (line.trim() ? [line.trim().split(' => ')] : []));
  assert.deepEqual(
    cases.map(([text]) => rewrite(text.replaceAll('%', '$'), userPaths)),
    cases.map(([text, expected = text]) => expected.replaceAll('%', '$')),
  );
}

test("every usual name of the skill's folder becomes /skill, quoted or not", () => {
  const names = `{baseDir} %{baseDir} {{baseDir}} %SKILL_DIR %{CLAUDE_SKILL_DIR} %{SKILL_ROOT:-.} %DEMO_DIR SKILL_DIR
    %CLAUDE_PLUGIN_ROOT %{CLAUDE_PLUGIN_ROOT}/skills/demo skills/demo ./skills/demo-dir skills/data/demo demo
    .claude/skills/demo ~/.claude/skills/demo %HOME/.codex/skills/demo %CODEX_HOME/skills/demo .github/skills/demo
    %{CODEX_HOME:-%HOME/.codex}/skills/demo .agents/skills/demo /mnt/skills/public/demo %(pwd)/.cursor/skills/demo
    <skill-dir> <path-to-skill> <path/to/this/skill> <demo-path> <repo>/skills/demo {skill_root} [SKILL_DIR]
    /path/to/skill /path/to/demo /home/me/link /skill`;
  for (const name of [...names.replaceAll('%', '$').split(/\s+/), '<skill directory>']) {
    assert.equal(rewrite(`python ${name}/scripts/a.py`), 'python /skill/scripts/a.py', name);
    assert.equal(rewrite(`python "${name}/scripts/a.py"`), 'python "/skill/scripts/a.py"', name);
  }
  check(String.raw`
    cat /home/me/My\ Skills/demo-dir/data.csv => cat /skill/data.csv
    cat '/home/me/My Skills'/demo-dir/data.csv => cat '/skill'/data.csv
    cat "%HOME"/.claude/skills/demo/data.csv => cat "/skill"/data.csv
    cd <demo-path> => cd /skill
    cd %CLAUDE_PLUGIN_ROOT => cd /skill
    ls <skill-dir> ~/.claude/skills/demo/ => ls /skill /skill/`);
});

test("the folder's path on the host may start with ~ or $HOME", () => {
  const inHome = { ...skill, location: { folder: `${homedir()}/my code/demo` } };
  const { command } = rewriteCommand('cat ~/my\\ code/demo/data.csv "$HOME/my code/demo/main.py" ~/data.csv', inHome);
  assert.equal(command, 'cat /skill/data.csv "/skill/main.py" ~/data.csv');
});

test('a path is rewritten wherever the shell allows one', () => {
  check(`
    ./scripts/b.sh --logo=assets/logo.png -d @examples/one.json => /skill/scripts/b.sh --logo=/skill/assets/logo.png -d @/skill/examples/one.json
    python scripts/*.py < data.csv => python /skill/scripts/*.py < /skill/data.csv
    for f in examples/*.json; do x "%f"; done => for f in /skill/examples/*.json; do x "%f"; done
    S=~/.claude/skills/demo; python %S/scripts/a.py => S=/skill; python %S/scripts/a.py
    S=scripts; python "%S/a.py" => S=scripts; python "/skill/%S/a.py"
    R=~/.codex; python "%R/skills/demo/main.py" => R=~/.codex; python "/skill/main.py"
    X="%{X:-skills/demo}" => X="%{X:-/skill}"
    [[ -f scripts/a.py ]] && . scripts/b.sh => [[ -f /skill/scripts/a.py ]] && . /skill/scripts/b.sh
    echo "%(uv run --with x scripts/a.py)" => echo "%(uv run --with x /skill/scripts/a.py)"
    bash -c "python 'skills/demo/main.py'" => bash -c "python '/skill/main.py'"
    python -c "import sys; sys.path.insert(0, 'scripts')" => python -c "import sys; sys.path.insert(0, '/skill/scripts')"
    node -e 'require("./examples/one.json")' => node -e 'require("/skill/examples/one.json")'
    x --server "python scripts/a.py 80" => x --server "python /skill/scripts/a.py 80"
    python a.py => python /skill/scripts/a.py
    x --templates-dir assets => x --templates-dir /skill/assets`);
});

test('text that is only data stays as it was typed', () => {
  check(`
    echo scripts/a.py skills/demo "<skill-dir>/scripts/a.py" '%{CLAUDE_SKILL_DIR}'
    git commit -m scripts/a.py
    grep scripts/a.py notes.txt
    grep -A 3 examples; grep -e assets -e examples; jq --arg a assets 'examples'
    x "%DEMO" "%DEMO_PATH" '%skill' {base} %script
    read base; cd "%base"
    find . -name main.py
    x list examples --type assets --title scripts/a.py "see skills/demo/main.py" demo
    curl https://example.test/skills/demo/main.py
    python -c "print('data.csv')"
    python skills/other/scripts/a.py
    cat /tmp/demo/README.md
    SKILL_ROOT=/opt/x; python %SKILL_ROOT/scripts/a.py`);
  const document = 'cat <<EOF\npython scripts/a.py\nEOF';
  assert.equal(rewrite(document), document);
});

test("what a command writes is the user's, even where the skill has that path", () => {
  check(`
    x > README.md; cat README.md
    x -o data.csv --output-dir=assets
    mkdir assets && cd assets && ls
    echo 1 > main.py; python main.py
    mkdir -p ~/.claude/skills/demo/cache
    x notes.txt README.md
    cp assets/logo.png assets/new.png => mkdir -p -- assets; cp /skill/assets/logo.png assets/new.png
    x; cat "data.csv" => x; cat %([ -e data.csv ] || echo /skill/)"data.csv"`);
});

test("where both have a path, a script is the skill's and any other file is the user's", () => {
  const userPaths = ['data.csv', 'README.md', 'main.py', 'scripts/a.py', 'scripts/mine.py', 'a.py'];
  check(
    `python scripts/a.py data.csv README.md => python /skill/scripts/a.py data.csv README.md
    python main.py main.py => python /skill/main.py main.py
    python scripts/mine.py; python a.py; ls scripts scripts/*.py
    cd scripts && python a.py => cd scripts && python /skill/scripts/a.py
    git add scripts/a.py; sed -i s/a/b/ scripts/a.py
    python %PWD/scripts/a.py`,
    userPaths,
  );
  assert.match(
    rewriteCommand('python scripts/a.py', skill, { user: new UserFiles(userPaths) }).warnings[0],
    /"scripts\/a.py".*\$PWD/,
  );
});

test("after cd into the skill, the user's files and new files are still in the working directory", () => {
  check(
    `cd {baseDir} && python scripts/a.py in.csv new.pdf > out.txt => cd /skill && python scripts/a.py /scratch/in.csv /scratch/new.pdf > /scratch/out.txt
    cd scripts && python a.py ../in.csv ../data.csv -o out => cd /skill/scripts && python a.py /scratch/in.csv ../data.csv -o /scratch/out
    cd skills/demo; x example.com v1.2 a/b logo.png . => cd /skill; x example.com v1.2 a/b logo.png .
    (cd %SKILL_DIR; x in.csv); x in.csv => (cd /skill; x /scratch/in.csv); x in.csv
    cd scripts; cd -; x in.csv => cd /skill/scripts; cd -; x in.csv
    cd project && cat README.md && python main.py && scripts/b.sh => cd project && cat README.md && python main.py && /skill/scripts/b.sh`,
    ['in.csv', 'project/x'],
  );
});

test("the skill's files that a command names and runs are listed", () => {
  const cases = {
    'S=$SKILL_DIR/scripts; python $S/a.py data.csv': [['scripts/a.py', 'data.csv'], ['scripts/a.py']],
    'cd scripts && bash b.sh': [['scripts/b.sh'], ['scripts/b.sh']],
    'python -m scripts.a; cat examples/*': [['scripts/a.py', 'examples/one.json'], ['scripts/a.py']],
  };
  for (const [text, expected] of Object.entries(cases)) {
    const { files, scripts } = rewriteCommand(text, skill);
    assert.deepEqual([files, scripts], expected, text);
  }
});

test("Python finds the skill's modules and the installed packages, whatever the command sets", () => {
  check(`
    python -m scripts.a => PYTHONPATH=/skill:%PYTHONPATH python -m scripts.a
    PYTHONPATH='scripts' python x.py => PYTHONPATH='/skill/scripts':%PYTHONPATH python x.py
    python -m json.tool`);
  check('python -m scripts.a => PYTHONPATH=/skill:%PYTHONPATH python -P -m scripts.a', ['scripts/__init__.py']);
});

test('a virtual environment that no part of the command has created is the sandbox itself', () => {
  check(`
    .venv/bin/python scripts/a.py; .venv/bin/pip list => python /skill/scripts/a.py; pip list
    "{baseDir}/venv/bin/python3" main.py => "python3" /skill/main.py
    cd {baseDir} && source .venv/bin/activate => cd /skill && source /dev/null
    uv venv && . .venv/bin/activate
    /opt/venv/bin/python x.py; ls .venv/bin/python`);
  check('.venv/bin/python x.py', ['.venv/bin/python']);
});

test("cd to the skill's bare name enters the skill, unless the user has that folder or may have created it", () => {
  check(`
    cd demo && python main.py => cd /skill && python main.py
    cd plugins/tools/demo => cd /skill
    scaffold demo && cd demo`);
  check('cd demo', ['demo/a.txt']);
});

test('the name that the instructions use for a renamed folder leads to the skill, and a sibling does not', () => {
  const command = 'python ~/.claude/skills/old/scripts/a.py';
  const rewriteWith = (instructions) => {
    const files = new Map(skill.snapshot.files).set('SKILL.md', { bytes: Buffer.from(instructions) });
    return rewriteCommand(command, { ...skill, snapshot: { files } }).command;
  };
  assert.equal(rewriteWith(`${command}\nold/scripts/b.sh`), 'python /skill/scripts/a.py');
  for (const other of ['bash scripts/b.sh', 'python {baseDir}/main.py', 'python ../old/scripts/other.py'])
    assert.equal(rewriteWith(`${command}\n${other}`), command, other);
});

test("in a script, only another script that it starts, or a resource that it reads, is the skill's", () => {
  const inScript = (text, userPaths) =>
    rewriteScript('scripts/b.sh', text, skill, { user: new UserFiles(userPaths) }).command;
  assert.equal(inScript('python scripts/a.py data.csv'), 'python /skill/scripts/a.py data.csv');
  assert.equal(inScript('D=~/.claude/skills/demo; $D/main.py $D/x'), 'D=~/.claude/skills/demo; /skill/main.py $D/x');
  for (const text of ['[ -f main.py ] && python main.py', 'scripts/b.sh', 'cd "$1"; scripts/a.py', '$BASE_DIR/main.py'])
    assert.equal(inScript(text), text);
  assert.equal(inScript('cat assets/logo.png'), 'cat $([ -e assets/logo.png ] || echo /skill/)assets/logo.png');
  assert.equal(inScript('cat README.md; ls assets/'), 'cat README.md; ls assets/');
  assert.equal(inScript('scripts/a.py', ['scripts/a.py']), 'scripts/a.py');
});

test('with --root, a path is looked up beside the manifest first', () => {
  const files = new Map(['skills/a/SKILL.md', 'skills/a/scripts/x.py', 'lib/y.py'].map((path) => [path, {}]));
  const inPlugin = { location: { folder: '/plugin', home: 'skills/a/' }, snapshot: { files } };
  assert.equal(
    rewriteCommand('python scripts/x.py {baseDir}/SKILL.md $CLAUDE_PLUGIN_ROOT/lib/y.py', inPlugin).command,
    'python /skill/skills/a/scripts/x.py /skill/skills/a/SKILL.md /skill/lib/y.py',
  );
});

test('a hostile command of the largest size neither throws nor hangs', () => {
  const units = ['scripts/* ', 'demo/', 'a=$a$a;', '<a ', '${a', '(a)|', 'cd a;', 'x a=', "'a/", '/demo/a ', '-o a/b '];
  for (const unit of units)
    assert.match(rewrite(`cat data.csv\nx ${unit.repeat(99_000 / unit.length)}`), /^cat \/skill\/data.csv/, unit);
});

test('a variable that holds a long path cannot multiply the work of rewriting', { timeout: 30_000 }, () => {
  const text = `cat data.csv\nv=${'demo/'.repeat(200)}\ncat ${'$v '.repeat(30_000)}`;
  assert.match(rewrite(text), /^cat \/skill\/data.csv/);
});
