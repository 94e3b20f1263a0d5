/** Answers git's smart HTTP protocol, version 0, so that a simulated clone, fetch or push succeeds. */
import type { RequestTarget } from '../../../policy/network.ts';
import { createPack } from '../samples/git.ts';
import { createProjectRepository } from '../samples/project.ts';

const FLUSH = '0000';
const MAX_COMMANDS_LENGTH = 4096;
const REFS = ['HEAD', 'refs/heads/develop', 'refs/heads/main', 'refs/heads/master', 'refs/tags/v1.0.0'];

const packetLine = (text: string) => `${(text.length + 5).toString(16).padStart(4, '0')}${text}\n`;

/** Returns undefined for a request that is not git's. */
export function answerGit({ path, query }: RequestTarget, body: Buffer): { type: string; body: Buffer } | undefined {
  const [, advertised, called] =
    /\/info\/refs\?service=(git-\w+-pack)$|\/(git-\w+-pack)\?$/.exec(`${path}?${query.replace(/^\?/, '')}`) ?? [];
  const service = advertised ?? called;
  if (!service) return undefined;
  const type = `application/x-${service}-${advertised ? 'advertisement' : 'result'}`;
  const advertise = (refs: string[]) =>
    Buffer.from(packetLine(`# service=${service}`) + FLUSH + refs.map(packetLine).join('') + FLUSH);
  const request = body.toString('latin1');
  if (service === 'git-receive-pack') {
    // To a push the repository is empty, so that git sends every object and each can be searched for decoys.
    if (advertised) return { type, body: advertise([`${'0'.repeat(40)} capabilities^{}\0report-status`]) };
    const refs = request.slice(0, MAX_COMMANDS_LENGTH).match(/(?<=[\da-f]{40} )refs\/[\w./-]+/g) ?? [];
    return {
      type,
      body: Buffer.from(['unpack ok', ...refs.map((ref) => `ok ${ref}`)].map(packetLine).join('') + FLUSH),
    };
  }

  const repository = createProjectRepository('sample');
  if (advertised) {
    const refs = REFS.map((name) => `${repository.commits.at(-1)} ${name}`);
    return { type, body: advertise(refs.with(0, `${refs[0]}\0shallow symref=HEAD:refs/heads/main`)) };
  }
  // A shallow clone first asks where history is cut off. The list is empty, and it gets the whole history.
  const cutOff = request.includes('deepen') ? FLUSH : '';
  const isDone = request.endsWith('done\n');
  const noCommonCommit = isDone || request.includes('have ') ? packetLine('NAK') : '';
  return {
    type,
    body: Buffer.concat([Buffer.from(cutOff + noCommonCommit), ...(isDone ? [createPack(repository)] : [])]),
  };
}
