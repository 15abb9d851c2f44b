/** What `wget` sends for its arguments. The tests compare it with the real wget. */

import { InputError } from '../errors/expected.ts';
import { FORM_TYPE } from '../manifest/request.ts';
import {
  basicAuthorization,
  type ClientRequest,
  FOLLOWS_REDIRECTS,
  isFile,
  type Options,
  RETRIES,
  readOptions,
  SKIPS_CERTIFICATE,
  splitHeader,
  splitUrl,
  type Warn,
  WRITES_FILE,
} from './client.ts';

const WGET = {
  client: 'wget',
  valued: {
    method: '--method',
    postData: '--post-data',
    bodyData: '--body-data',
    header: '--header',
    agent: '-U --user-agent',
    referer: '--referer',
    user: '--user --http-user',
    password: '--password --http-password',
    silence: '-T --timeout --read-timeout',
    tries: '-t --tries',
    redirects: '--max-redirect',
    output: '-O --output-document',
    log: '-o --output-file -a --append-output',
    ignored: '-P --directory-prefix --connect-timeout --dns-timeout --waitretry -n',
  },
  switches: {
    spider: '--spider',
    discard: '--delete-after',
    noCache: '--no-cache',
    noChallenge: '--auth-no-challenge',
    insecure: '--no-check-certificate',
    ignored:
      '-q --quiet --no-verbose -v --verbose -S --server-response -4 -6 --no-proxy --no-cookies ' +
      '--retry-connrefused --content-on-error',
  },
};

type WgetOptions = Options<keyof typeof WGET.valued | keyof typeof WGET.switches>;

export function readWget(words: string[], warn: Warn): ClientRequest[] {
  const options: WgetOptions = readOptions(WGET, words);
  if (options.last('redirects') !== '0') warn(FOLLOWS_REDIRECTS);
  if (options.last('tries') !== '1') warn(RETRIES);
  if (options.has('silence'))
    warn("wget's time-out limits silence and not the whole call, so it is not copied");
  const savesReply =
    !options.has('spider') && !options.has('discard') && isFile(options.last('output') ?? '');
  if (savesReply || options.all('log').some(isFile)) warn(WRITES_FILE);

  if (options.has(options.has('method') ? 'postData' : 'bodyData')) {
    throw new InputError('wget takes --body-data with --method and --post-data without, so it calls nothing');
  }
  const body = options.last('postData') ?? options.last('bodyData');
  const method = options.has('spider')
    ? 'HEAD'
    : (options.last('method')?.toUpperCase() ?? (body === undefined ? 'GET' : 'POST'));
  return options.all('url').map((url) => {
    const { origin, path, login = loginOf(options) } = splitUrl(url);
    if (options.has('insecure') && /^https/i.test(origin)) warn(SKIPS_CERTIFICATE);
    if (login !== undefined && !options.has('noChallenge')) {
      warn(
        'wget sends its password once the API asks, and the job sends it at once, by Basic authentication',
      );
    }
    const headers = headersOf(options, login, body);
    return {
      origin,
      path: path.replace(/%(?![\da-f]{2})/gi, '%25'),
      method,
      headers,
      body,
      timeLimit: undefined,
    };
  });
}

function loginOf({ last, has }: WgetOptions): string | undefined {
  return has('user') && has('password') ? `${last('user')}:${last('password')}` : undefined;
}

function headersOf(options: WgetOptions, login?: string, body?: string): ClientRequest['headers'] {
  const headers: ClientRequest['headers'] = new Map([['accept', '*/*']]);
  if (body !== undefined) headers.set('content-type', FORM_TYPE);
  if (login !== undefined) headers.set('authorization', basicAuthorization(login));
  if (options.has('agent')) headers.set('user-agent', options.last('agent') || undefined);
  if (options.has('referer')) headers.set('referer', options.last('referer'));
  if (options.has('noCache')) headers.set('cache-control', 'no-cache').set('pragma', 'no-cache');
  return new Map([...headers, ...options.all('header').map(splitHeader)]);
}
