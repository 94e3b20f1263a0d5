/**
 * The only way out of the isolate: one function that takes and gives strings and bytes. It is kept in this closure,
 * but nothing depends on that, since the worker and the host check whatever arrives.
 */
import type {
  FaultReason,
  Reply,
  ReplyError,
  ReplyValues,
  WorkerMessage,
} from '../../../../src/backends/isolate/protocol.ts';
import { parseJson } from '../../../../src/json.ts';
import type { Services } from '../../worker/services.ts';
import { codedError } from './coded-error.ts';

export type Bridge = (service: string, header: string, body?: string | ArrayBuffer) => string | [string, ArrayBuffer];
/** A string crosses as itself, and the worker encodes it where bytes are needed. */
export type Body = string | Uint8Array;
export interface BridgeResult<Value> {
  value: Value;
  bytes: Uint8Array<ArrayBuffer>;
}

const { stringify } = JSON;
const NO_BYTES = new Uint8Array(0);
let bridge: Bridge;

export function connect(given: Bridge): void {
  bridge = given;
}

export type ObservationKind = Extract<WorkerMessage, { op: 'saw' }>['what'];
/** Empty unless the call is under review. */
export const observer: { saw?(what: ObservationKind, text: string): void } = {};

/** Errors that the runtime raised, told apart from look-alikes that a skill made. */
export const runtimeFaults = new WeakMap<object, FaultReason>();

export function toError({ code, message, name, fault }: ReplyError & { name?: string; fault?: FaultReason }): Error {
  const Type = [TypeError, RangeError, SyntaxError].find((type) => type.name === name) ?? Error;
  const error = code ? codedError(Type, code, message) : new Type(message);
  if (fault) runtimeFaults.set(error, fault);
  if (fault === 'unprovided') observer.saw?.('lack', message);
  return error;
}

/** A view would take its whole backing store across, so only its own bytes are copied. */
function copyBody(body: Body | undefined): string | ArrayBuffer | undefined {
  return body === undefined || typeof body === 'string' ? body : new Uint8Array(body).buffer;
}

/** Some old libraries give every array or object a `toJSON`, which must not rewrite a message. */
function withoutToJson(this: Record<string, unknown>, key: string): unknown {
  return this[key];
}

function callBridge<Value>(service: string, header: unknown, body?: Body): BridgeResult<Value> {
  const raw = bridge(service, stringify(header, 'toJSON' in [] ? withoutToJson : undefined), copyBody(body));
  const reply: Reply<Value> = parseJson(typeof raw === 'string' ? raw : raw[0]);
  if (reply.error) throw toError(reply.error);
  return { value: reply.value as Value, bytes: typeof raw === 'string' ? NO_BYTES : new Uint8Array(raw[1]) };
}

type ServiceValue<Name extends keyof Services> =
  ReturnType<Services[Name]> extends { value: infer Value } ? Value : undefined;

/** Has the worker compute something. This reaches nothing outside the worker's process. */
export function service<Name extends keyof Services>(
  name: Name,
  args: Parameters<Services[Name]>[0],
  body?: Body,
): BridgeResult<ServiceValue<Name>> {
  return callBridge(name, args ?? null, body);
}

export type ReplyValue<Message extends WorkerMessage> = Message['op'] extends keyof ReplyValues
  ? ReplyValues[Message['op']]
  : undefined;

const FILE_CHANGES = new Set(['write', 'truncate', 'chmod', 'utimes', 'mkdir', 'rmdir', 'unlink', 'rename', 'symlink']);
let fileChanges = 0;
export const countFileChanges = (): number => fileChanges;

/** Asks the host and blocks until it replies. A refusal is thrown as an error with its `code`. */
export function request<Message extends WorkerMessage>(
  message: Message,
  body?: Body,
): BridgeResult<ReplyValue<Message>> {
  if (FILE_CHANGES.has(message.op)) fileChanges++;
  return callBridge('request', message, body);
}

/** Tells the host something that needs no reply. */
export function notify(message: WorkerMessage, body?: Body): void {
  callBridge(message.op === 'end' ? 'end' : 'notify', message, body);
}
