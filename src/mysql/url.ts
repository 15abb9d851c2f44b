/** What a `mysql://` URL asks for. No message shows a value from it, since it holds a password. */
import { InputError } from '../errors/expected.ts';
import { readTls, type Tls } from './tls.ts';

export interface MysqlUrl {
  /** The URL, left with only the parameters that the driver reads. */
  uri: string;
  tls: Tls;
  /** What is ignored, or read otherwise than it is written. */
  notes: string[];
}

/** These say how to reach the server and log in. The driver's others would change how an answer is read. */
const PASSED_ON = [
  'socketPath',
  'compress',
  'password2',
  'password3',
  'enableCleartextPlugin',
  'allowPublicKeyRetrieval',
  'serverPublicKey',
];

export function parseMysqlUrl(text: string): MysqlUrl {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  // An @ in a parameter's name is the rest of a password that has a bare ? in it.
  const isWhole = url && !url.hash && ![...url.searchParams.keys()].some((name) => name.includes('@'));
  if (!isWhole || url.protocol !== 'mysql:' || !url.hostname || /%(?![\da-f]{2})/i.test(text)) {
    throw new InputError(
      'expected mysql://user:password@host:port/database, with the password percent-encoded',
    );
  }
  const { tls, notes, others } = readTls(url);
  for (const name of others.filter((name) => !PASSED_ON.includes(name)))
    notes.push(`the parameter ${JSON.stringify(name)} is ignored`);
  url.search = String(
    new URLSearchParams([...url.searchParams].filter(([name]) => PASSED_ON.includes(name))),
  );
  return { uri: url.href, tls, notes };
}
