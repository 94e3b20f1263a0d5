/** A WebSocket server for skills to call. */
import { WebSocketServer } from 'ws';
import { serve } from './server.js';

/** Echoes each message, unless `onConnection` is given. It offers compression, and refuses the path /refused. */
export async function serveWebSocket(onConnection, startServer = serve) {
  const [http, messages, handshakes] = [await startServer(), [], []];
  const verifyClient = ({ req }, done) => done(req.url !== '/refused', 401, 'who are you?');
  const server = new WebSocketServer({ server: http.server, verifyClient, perMessageDeflate: { threshold: 0 } });
  server.on('connection', (socket, request) => {
    handshakes.push(request);
    socket
      .on('error', () => {})
      .on('message', (data, binary) => {
        messages.push(data);
        if (!onConnection) socket.send(data, { binary });
      });
    onConnection?.(socket, request);
  });
  return { ...http, messages, handshakes };
}

/** A Node program that sends its arguments to $URL, and prints each answer until it has as many, and how it ended. */
export const WEBSOCKET_CLIENT = `
  const messages = process.argv.slice(1), answers = [];
  const socket = new WebSocket(process.env.URL, { headers: { "x-key": process.env.KEY ?? "" } });
  socket.onopen = () => messages.forEach((message) => socket.send(message));
  socket.onmessage = ({ data }) => answers.push(data) === messages.length && socket.close(1000);
  socket.onclose = ({ code, reason }) => console.log(Buffer.from(JSON.stringify([...answers, code, reason])).toString("hex"));`;

/** The client prints in hex, so that the redaction of its output cannot be what passes a test. */
export const readAnswers = (output) => JSON.parse(Buffer.from(output.trim(), 'hex'));
