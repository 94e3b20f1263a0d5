/** Implements `Event` and `CustomEvent`. */
import { now } from '../../core/api.ts';
import { requireArguments, validateObject } from '../support/errors.ts';
import { defineWebInterface } from '../support/interfaces.ts';

interface EventOptions {
  bubbles?: boolean;
  cancelable?: boolean;
  composed?: boolean;
}

/** The state of an event that EventTarget modifies, and that a skill can only read. */
export interface DispatchState {
  target: EventTarget | null;
  isActive: boolean;
  isStopped: boolean;
  isPassive: boolean;
  isTrusted: boolean;
}
const NOT_DISPATCHED = { target: null, isActive: false, isStopped: false, isPassive: false, isTrusted: false };
export let getDispatchState: (event: Event) => DispatchState;

export class Event {
  static readonly NONE = 0;
  static readonly CAPTURING_PHASE = 1;
  static readonly AT_TARGET = 2;
  static readonly BUBBLING_PHASE = 3;
  readonly #type: string;
  readonly #options: EventOptions;
  readonly #timeStamp = now();
  readonly #dispatch: DispatchState = { ...NOT_DISPATCHED };
  #prevented = false;
  #cancelBubble = false;

  static {
    getDispatchState = (event) => event.#dispatch;
  }

  constructor(...args: [type: string, options?: EventOptions | null]) {
    const [type, options] = args;
    requireArguments(args, 'type');
    validateObject('options', options ?? {});
    this.#type = `${type}`;
    this.#options = { bubbles: options?.bubbles, cancelable: options?.cancelable, composed: options?.composed };
  }

  get type(): string {
    return this.#type;
  }

  get bubbles(): boolean {
    return Boolean(this.#options.bubbles);
  }

  get cancelable(): boolean {
    return Boolean(this.#options.cancelable);
  }

  get composed(): boolean {
    return Boolean(this.#options.composed);
  }

  get timeStamp(): number {
    return this.#timeStamp;
  }

  get isTrusted(): boolean {
    return this.#dispatch.isTrusted;
  }

  get target(): EventTarget | null {
    return this.#dispatch.target;
  }

  get srcElement(): EventTarget | null {
    return this.target;
  }

  get currentTarget(): EventTarget | null {
    return this.#dispatch.isActive ? this.target : null;
  }

  get eventPhase(): number {
    return this.#dispatch.isActive ? Event.AT_TARGET : Event.NONE;
  }

  get defaultPrevented(): boolean {
    return this.#prevented;
  }

  get returnValue(): boolean {
    return !this.#prevented;
  }

  get cancelBubble(): boolean {
    return this.#cancelBubble;
  }

  set cancelBubble(value: unknown) {
    this.#cancelBubble ||= Boolean(value);
  }

  composedPath(): EventTarget[] {
    return this.currentTarget ? [this.currentTarget] : [];
  }

  preventDefault(): void {
    if (!this.#dispatch.isPassive) this.#prevented = this.cancelable;
  }

  stopPropagation(): void {
    this.#cancelBubble = true;
  }

  stopImmediatePropagation(): void {
    this.#cancelBubble = true;
    this.#dispatch.isStopped = true;
  }
}

export class CustomEvent extends Event {
  readonly #detail: unknown;

  constructor(...args: [type: string, options?: (EventOptions & { detail?: unknown }) | null]) {
    super(...args);
    this.#detail = args[1]?.detail ?? null;
  }

  get detail(): unknown {
    return this.#detail;
  }
}

defineWebInterface(Event, ['type', 'defaultPrevented', 'cancelable', 'timeStamp']);
defineWebInterface(CustomEvent);
