/** The arguments of `curl` and `wget`. No message shows a value, since it may be a secret. */
import { InputError } from '../errors/expected.ts';

export interface Request {
  urls: string[];
  method?: string;
  body?: string;
  seconds?: string;
  /** What the call had and the job will not. */
  dropped: string[];
}

type Effect = 'url' | 'method' | 'body' | 'seconds' | 'header' | 'credentials' | 'ignored-value' | Switch;
type Switch = 'ignored' | 'redirects' | 'insecure';

const OPTIONS: Record<'curl' | 'wget', Partial<Record<Effect, string>>> = {
  curl: {
    url: '--url',
    method: '-X --request',
    body: '-d --data --data-raw --data-binary --data-ascii --json',
    seconds: '-m --max-time',
    header: '-H --header',
    credentials: '-u --user -b --cookie --oauth2-bearer',
    redirects: '-L --location',
    insecure: '-k --insecure',
    'ignored-value':
      '-o --output -w --write-out -A --user-agent -e --referer -D --dump-header --stderr --connect-timeout ' +
      '--retry --retry-delay --retry-max-time --noproxy --max-redirs',
    ignored:
      '-s --silent -S --show-error -f --fail --fail-with-body -v --verbose -i --include -q -4 --ipv4 -6 --ipv6 ' +
      '-g --globoff -N --no-buffer -O --compressed --no-progress-meter --retry-connrefused --retry-all-errors --http1.1',
  },
  wget: {
    method: '--method',
    body: '--post-data --body-data',
    seconds: '-T --timeout --read-timeout',
    header: '--header',
    credentials: '--user --password --http-user --http-password',
    insecure: '--no-check-certificate',
    'ignored-value':
      '-O --output-document -o --output-file -a --append-output -t --tries -U --user-agent -P --connect-timeout -n',
    ignored:
      '-q --quiet --no-verbose -v --verbose -S --server-response -4 -6 --spider --delete-after --no-cache --no-proxy ' +
      '--retry-connrefused --content-on-error',
  },
};

/** Headers that dispatch sends itself, or that no handler depends on. */
const USUAL_HEADERS = /^(x-(dev-)?cron-token|content-type|accept|user-agent)$/i;

export function readRequest(client: 'curl' | 'wget', words: string[]): Request {
  const request: Request = { urls: [], dropped: [] };
  const queue = [...words];
  for (let word = queue.shift(); word !== undefined; word = queue.shift()) {
    if (word === '--') continue;
    if (!word.startsWith('-')) {
      request.urls.push(word);
      continue;
    }
    // A short option has its value, or more short options, attached; a long one may have =value.
    const [, option = word, attached] =
      /^(--[^=]*)(?:=(.*))?$/s.exec(word) ?? /^(-.)(.+)?$/s.exec(word) ?? [];
    const effect = Object.entries(OPTIONS[client]).find(([, names]) =>
      names.split(' ').includes(option),
    )?.[0];
    if (!effect)
      throw new InputError(`${client} has the option ${option.slice(0, 24)}, which a job cannot express`);
    const isSwitch = effect === 'ignored' || effect === 'redirects' || effect === 'insecure';
    if (isSwitch && attached && !option.startsWith('--')) queue.unshift(`-${attached}`);
    take(request, effect as Effect, isSwitch ? '' : (attached ?? queue.shift() ?? ''));
  }
  return request;
}

function take(request: Request, effect: Effect, value: string): void {
  if (effect === 'url') request.urls.push(value);
  if (effect === 'method' || effect === 'seconds') request[effect] = value;
  if (effect === 'body') request.body = request.body === undefined ? value : `${request.body}&${value}`;
  if (effect === 'credentials') request.dropped.push('its credentials');
  if (effect === 'redirects') request.dropped.push('following redirects');
  if (effect === 'insecure') request.dropped.push('skipping the certificate check');
  if (effect === 'header') {
    const name = /^([\w-]{1,64})\s*:/.exec(value)?.[1];
    if (!USUAL_HEADERS.test(name ?? '')) request.dropped.push(name ? `the header ${name}` : 'a header');
  }
}
