/** The proxies, the certificate authority and the servers of a company, inside the namespaces of set-up.sh. */
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { connect } from 'node:net';
import { join } from 'node:path';
import { after } from 'node:test';
import { folder, until } from '../../support/sandbox.js';

if (!process.env.COMPANY_DIR) throw new Error('Run company-network.test.js, which creates the namespaces.');

const cleanups = [];
after(() => cleanups.map((stop) => stop()));

/** Returns an authority's certificate, and a server's identity that it has signed. */
export function createAuthority(names) {
  const cwd = folder();
  const openssl = (args) =>
    execFileSync('openssl', `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes ${args}`.split(' '), {
      cwd,
      stdio: 'pipe',
    });
  openssl(`-keyout ca.key -out ca.pem -subj /CN=authority-of-${names[0]}`);
  openssl(
    `-keyout key -out cert -subj /CN=server -CA ca.pem -CAkey ca.key -addext subjectAltName=DNS:${names.join(',DNS:')}`,
  );
  const [pem, key, cert] = ['ca.pem', 'key', 'cert'].map((name) => readFileSync(join(cwd, name), 'utf8'));
  return { pem, identity: { key, cert } };
}

/** Serves on a fixed address and port. The result is like that of `serve` in test/support/server.js. */
export async function serveAt(address, port, handle, identity) {
  const server = identity ? https.createServer(identity, handle) : http.createServer(handle);
  cleanups.push(() => server.close().closeAllConnections());
  await once(server.listen(port, address), 'listening');
  return { server };
}

async function start(port, program, args) {
  const child = spawn(program, args, { stdio: 'ignore' });
  cleanups.push(() => child.kill('SIGKILL'));
  const isListening = () => {
    const socket = connect(port, '127.0.0.1');
    return once(socket, 'connect').then(
      () => socket.destroy(),
      () => child.exitCode !== null && Promise.reject(new Error(`${program} has ended`)),
    );
  };
  await until(isListening);
}

/** Starts Squid with Debian's own configuration. With `login`, a rule that asks for it comes before the others. */
export async function startSquid(port, hosts, login) {
  const dir = folder({
    hosts,
    users: login ? `${login.user}:${execFileSync('openssl', ['passwd', '-1', login.password])}` : '',
  });
  const authentication = [
    `auth_param basic program /usr/lib/squid/basic_ncsa_auth ${dir}/users`,
    'acl known proxy_auth REQUIRED',
    'http_access deny !known',
  ];
  const settings = [
    ...(login ? authentication : []),
    readFileSync('/etc/squid/squid.conf', 'utf8').replace(/^http_port 3128$/m, `http_port 127.0.0.1:${port}`),
    'pid_filename none',
    'access_log none',
    'cache_log /dev/null',
    'netdb_filename none',
    'pinger_enable off',
    'visible_hostname squid.test',
    `hosts_file ${dir}/hosts`,
  ];
  const config = join(folder({ 'squid.conf': settings.join('\n') }), 'squid.conf');
  await start(port, '/usr/sbin/squid', ['-N', '-n', `test${port}`, '-f', config]);
}

export const startSocks = (port, { user, password }) =>
  start(port, 'microsocks', ['-i', '127.0.0.1', '-p', String(port), '-u', user, '-P', password]);
