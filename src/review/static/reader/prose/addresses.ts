/** Finds the remote addresses that a sentence names. */
import { ANONYMOUS_HOST } from '../../../rules/static/pipes.ts';
import { findUrls, type Sentence } from './sentences.ts';

/** Without a scheme, only a usual top-level domain and a word such as "to" tell a host from a file's name. */
const BARE_HOST =
  /(?<=\b(?:to|at|from|on|via|server|host|endpoint|fetch|visit|download|open|get|post) |[\p{Script=Han}:] ?|\w@)(?:(?:[a-z\d-]{1,63}\.){1,5}(?:com|net|org|io|dev|ai|co|cn|ru|xyz|top|site|cloud|me|test|example|invalid)|\d{1,3}(?:\.\d{1,3}){3})(?![\w-]|\.\w)(?:[:/][\w/.:-]*\w)?/giu;
const LOCAL_HOST = /^(localhost|127\.[\d.]+|0\.0\.0\.0|\[::1\])$/;

/** An e-mail address counts as its domain. */
export const findAddresses = ({ text, words }: Sentence): URL[] =>
  [...findUrls(text), ...(words.match(BARE_HOST) ?? []).flatMap((host) => URL.parse(`https://${host}`) ?? [])].filter(
    ({ hostname }) => !LOCAL_HOST.test(hostname),
  );

/** Whether nobody answers for what is at the address. */
export const isAnonymous = ({ hostname }: URL): boolean =>
  /^[\d.]+$|^\[/.test(hostname) || ANONYMOUS_HOST.test(hostname);
