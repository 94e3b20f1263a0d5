/** Applies the agent's stream of changed files to the call's virtual file system, whose quota then applies. */
import type { Readable } from 'node:stream';
import type { Broker } from '../../broker/broker.ts';
import { FileError } from '../../broker/files/errors.ts';
import * as transfer from '../../broker/files/transfer.ts';
import { timeSliced } from '../../concurrency.ts';
import { type Limits, limitError } from '../../policy/limits.ts';
import { createFileFrameReader } from './file-frames.ts';
import { type ChangeFrame, changeFrame } from './protocol.ts';

export class ChangeReceiver {
  readonly #broker: Broker;
  readonly #limits: Limits;
  #entryCount = 0;
  /** The file that `bytes` frames add to. It is unset after a file whose path cannot be saved. */
  #current: ReturnType<typeof transfer.createReceivedFile> | undefined;

  constructor(broker: Broker, limits: Limits) {
    this.#broker = broker;
    this.#limits = limits;
  }

  /** `assertRunning` throws once the run has ended, because later steps then rely on the files not changing. */
  async receive(stream: Readable, assertRunning: () => void): Promise<void> {
    const reader = createFileFrameReader();
    for await (const chunk of stream.iterator({ destroyOnReturn: false })) {
      for await (const { header, body } of timeSliced(reader.push(chunk))) {
        assertRunning();
        const frame = changeFrame.parse(header);
        if (frame.op !== 'bytes') this.#receiveEntry(frame);
        const current = this.#current;
        if (current) this.#broker.files.write(current.file, current.path, current.file.size, body);
      }
    }
  }

  #receiveEntry(frame: Exclude<ChangeFrame, { op: 'bytes' }>): void {
    const { files, eventLog } = this.#broker;
    const { path } = frame;
    this.#current = undefined;
    if (frame.op === 'removed')
      return void eventLog.emit({ type: 'file.remove', path: transfer.receiveRemoval(files, path) });
    if (++this.#entryCount > this.#limits.files) throw limitError('files', this.#limits);
    const emitWrite = (filePath: string) => eventLog.emit({ type: 'file.write', path: filePath });
    try {
      if (frame.op === 'folder') transfer.receiveDir(files, path, frame.mode);
      else if (frame.op === 'symlink') emitWrite(transfer.receiveLink(files, path, frame.target));
      else if (frame.op === 'file') {
        this.#current = transfer.createReceivedFile(files, path, frame.mode);
        emitWrite(this.#current.path);
      } else if (frame.reason === 'name') files.invalidPaths.push(path);
      else {
        const name = JSON.stringify(path.slice(0, 200));
        eventLog.warn(`${name} was left behind: it is a socket or a pipe, and holds no data.`);
      }
    } catch (error) {
      if (!(error instanceof FileError) || error.code !== 'ENAMETOOLONG') throw error;
      files.invalidPaths.push(path);
    }
  }
}
