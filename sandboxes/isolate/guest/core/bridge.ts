/**
 * Wraps the bridge, the only way out of the isolate: one function that accepts and returns strings and bytes. It is
 * private to this module, but security does not depend on that, because the worker and the host validate every message.
 */
import type {
  FailureReason,
  Reply,
  ReplyError,
  ReplyValues,
  WorkerMessage,
} from '../../../../src/backends/isolate/protocol.ts';
import { parseJson } from '../../../../src/json.ts';
import type { Services } from '../../worker/services.ts';
import { codedError } from './coded-error.ts';

export type Bridge = (service: string, header: string, body?: string | ArrayBuffer) => string | [string, ArrayBuffer];
/** A string is passed as it is, and the worker encodes it if bytes are needed. */
export type Body = string | Uint8Array;
type BridgeError = ReplyError & { name?: string; failure?: FailureReason };
export interface BridgeResult<Value> {
  value: Value;
  bytes: Uint8Array<ArrayBuffer>;
}

const { stringify } = JSON;
const NO_BYTES = new Uint8Array(0);
let bridge: Bridge;

export function connect(newBridge: Bridge): void {
  bridge = newBridge;
}

export type ObservationKind = Extract<WorkerMessage, { op: 'observed' }>['what'];
/** Empty unless the host observes the call, as it does in a review. */
export const observer: { report?(kind: ObservationKind, text: string): void } = {};

/** The errors that the runtime raised, so that they can be told from imitations that a skill created. */
export const failureReasons = new WeakMap<object, FailureReason>();

export function toError({ code, message, name, failure }: BridgeError): Error {
  const Type = [TypeError, RangeError, SyntaxError].find((type) => type.name === name) ?? Error;
  const error = code ? codedError(Type, code, message) : new Type(message);
  if (failure) failureReasons.set(error, failure);
  if (failure === 'unsupported') observer.report?.('unsupported', message);
  return error;
}

/** Passing a view would copy its whole backing store, so only its own bytes are copied. */
function copyBody(body: Body | undefined): string | ArrayBuffer | undefined {
  return body === undefined || typeof body === 'string' ? body : new Uint8Array(body).buffer;
}

/** Some old libraries add a `toJSON` to every array or object, which must not alter a message. */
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

/** Calls one of the worker's services. This reaches nothing outside the worker process. */
export function callWorker<Name extends keyof Services>(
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

/** Sends a request to the host and blocks until it replies. Throws an error with a `code` if the request fails. */
export function request<Message extends WorkerMessage>(
  message: Message,
  body?: Body,
): BridgeResult<ReplyValue<Message>> {
  if (FILE_CHANGES.has(message.op)) fileChanges++;
  return callBridge('request', message, body);
}

/** Sends the host a notification, which has no reply. */
export function notify(message: WorkerMessage, body?: Body): void {
  callBridge(message.op === 'end' ? 'end' : 'notify', message, body);
}
