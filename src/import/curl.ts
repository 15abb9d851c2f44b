/** What `curl` sends for its arguments. The tests compare it with the real curl. */

import { ENCODERS } from '../env/secret.ts';
import { InputError } from '../errors/expected.ts';
import { FORM_TYPE, JSON_TYPE } from '../manifest/request.ts';
import {
  basicAuthorization,
  type ClientRequest,
  FOLLOWS_REDIRECTS,
  isFile,
  type Options,
  parseSeconds,
  RETRIES,
  readOptions,
  SKIPS_CERTIFICATE,
  splitHeader,
  splitUrl,
  type Warn,
  WRITES_FILE,
} from './client.ts';
import { expandGlob } from './glob.ts';

const CURL = {
  client: 'curl',
  valued: {
    url: '--url',
    method: '-X --request',
    data: '-d --data --data-binary --data-ascii',
    rawData: '--data-raw',
    encodedData: '--data-urlencode',
    json: '--json',
    header: '-H --header',
    agent: '-A --user-agent',
    referer: '-e --referer',
    cookie: '-b --cookie',
    login: '-u --user',
    bearer: '--oauth2-bearer',
    limit: '-m --max-time',
    retry: '--retry',
    output: '-o --output -D --dump-header --stderr -c --cookie-jar',
    ignored: '-w --write-out --connect-timeout --retry-delay --retry-max-time --noproxy --max-redirs',
  },
  switches: {
    head: '-I --head',
    get: '-G --get',
    noGlob: '-g --globoff',
    redirects: '-L --location --location-trusted',
    insecure: '-k --insecure',
    compressed: '--compressed',
    save: '-O --remote-name',
    ignored:
      '-s --silent -S --show-error -f --fail --fail-with-body -v --verbose -i --include -q -4 --ipv4 -6 --ipv6 ' +
      '-N --no-buffer --no-progress-meter --retry-connrefused --retry-all-errors --http1.1 --basic',
  },
};

type CurlOptions = Options<keyof typeof CURL.valued | keyof typeof CURL.switches>;

export function readCurl(words: string[], warn: Warn): ClientRequest[] {
  const options: CurlOptions = readOptions(CURL, words);
  if (options.has('redirects')) warn(FOLLOWS_REDIRECTS);
  if ((options.last('retry') ?? '0') !== '0') warn(RETRIES);
  if (options.has('save') || options.all('output').some(isFile)) warn(WRITES_FILE);
  if (options.has('compressed')) warn('it asks for a compressed reply, and the job does not');

  const data = dataOf(options);
  const query = options.has('get') ? data : undefined;
  const body = options.has('get') ? undefined : data;
  if (options.has('head') && body !== undefined)
    throw new InputError('curl refuses -I with a body, so it calls nothing');
  const impliedMethod = body === undefined ? 'GET' : 'POST';
  const method = options.last('method') ?? (options.has('head') ? 'HEAD' : impliedMethod);
  const urls = options.all('url').flatMap((url) => (options.has('noGlob') ? url : expandGlob(url)));
  return urls.map((url) => {
    const { origin, login, ...target } = splitUrl(url);
    const path = query === undefined ? target.path : appendQuery(target.path, query);
    if (/[ \t]/.test(path)) throw new InputError('curl refuses the blank in its URL, so it calls nothing');
    if (/\?.*[^ -~\uFFFF\uFFFE]/.test(path))
      warn('its query has bare non-ASCII text, which some APIs refuse, and the job encodes it');
    if (options.has('insecure') && /^https/i.test(origin)) warn(SKIPS_CERTIFICATE);
    const headers = new Map([...impliedHeaders(options, login, body), ...givenHeaders(options, warn)]);
    return { origin, path, method, headers, body, timeLimit: parseSeconds(options.last('limit')) };
  });
}

function appendQuery(path: string, query: string): string {
  if (path.endsWith('?')) return path + query;
  return `${path}${path.includes('?') ? '&' : '?'}${query}`;
}

function dataOf({ given }: CurlOptions): string | undefined {
  let data: string | undefined;
  for (const { name, value } of given) {
    if (name !== 'data' && name !== 'rawData' && name !== 'encodedData' && name !== 'json') continue;
    const readsFile = name === 'encodedData' ? /^[^=]*@[^=]*$/.test(value) : value.startsWith('@');
    if (readsFile && name !== 'rawData') throw new InputError('it reads its body from a file');
    const piece = name === 'encodedData' ? encodeField(value) : value;
    data = data === undefined ? piece : data + (name === 'json' ? '' : '&') + piece;
  }
  return data;
}

/** `name=content`, `=content` or `content`. The marks of what is unknown stay as they are. */
function encodeField(field: string): string {
  const start = field.indexOf('=') + 1;
  const content = field.slice(start).replace(/[^\uFFFF\uFFFE]+/g, ENCODERS.form);
  return (start > 1 ? field.slice(0, start) : '') + content.replaceAll('%20', '+');
}

function impliedHeaders(options: CurlOptions, urlLogin?: string, body?: string): ClientRequest['headers'] {
  const headers: ClientRequest['headers'] = new Map([['accept', '*/*']]);
  if (body !== undefined) headers.set('content-type', FORM_TYPE);
  if (options.has('json')) headers.set('content-type', JSON_TYPE).set('accept', JSON_TYPE);
  if (options.has('agent')) headers.set('user-agent', options.last('agent') || undefined);
  const referer = options.last('referer')?.replace(/;auto$/, '');
  if (referer) headers.set('referer', referer);

  const cookies = options.all('cookie');
  if (cookies.some((cookie) => !cookie.includes('='))) throw new InputError('it reads cookies from a file');
  if (cookies.length > 0) headers.set('cookie', cookies.join(';'));

  const login = options.last('login') ?? urlLogin;
  if (login !== undefined && !/[:\uFFFF]/.test(login)) throw new InputError('curl would ask for a password');
  if (login !== undefined) headers.set('authorization', basicAuthorization(login));
  if (options.has('bearer')) headers.set('authorization', `Bearer ${options.last('bearer')}`);
  return headers;
}

/** `Name:` takes a header away, and `Name;` sends it empty. */
function givenHeaders(options: CurlOptions, warn: Warn): ClientRequest['headers'] {
  const headers: ClientRequest['headers'] = new Map();
  for (const text of options.all('header')) {
    const isEmpty = /^[^:]+;$/.test(text);
    const [name, value] = splitHeader(isEmpty ? text.replace(/;$/, ':') : text);
    const earlier = headers.get(name);
    if (earlier === undefined) {
      headers.set(name, value === '' && !isEmpty ? undefined : value);
    } else if (value !== '' || isEmpty) {
      headers.set(name, earlier + (name === 'cookie' ? '; ' : ', ') + value);
      warn(`it repeats the header ${name}, and the job sends the values as one`);
    }
  }
  return headers;
}
