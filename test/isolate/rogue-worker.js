/** A fake compromised worker. It sends its first argument (hex) at once, and its second when it gets a job. */
import { Socket } from 'node:net';

const [greeting, answer] = process.argv.slice(2).map((hex) => Buffer.from(hex, 'hex'));
const socket = new Socket({ fd: 3 }).on('error', () => {});
socket.write(greeting);
socket.once('data', () => socket.write(answer));
setTimeout(() => {}, 60_000);
