/**
 * The special-day API of the Korea Astronomy and Space Science Institute. No message shows the URL: it holds
 * the key.
 */
import { unescape as decodeLeniently } from 'node:querystring';
import { ExpectedError } from '../errors/expected.ts';
import { systemClock } from '../time/clock.ts';
import { SECOND } from '../time/duration.ts';
import { parseDate } from '../time/moment.ts';
import type { HolidayYear } from './holidays.ts';

export interface Kasi {
  key: string;
  baseUrl: string | undefined;
  get(url: URL): Promise<{ status: number; body: string }>;
}

interface Item {
  locdate?: unknown;
  dateName?: unknown;
  isHoliday?: unknown;
}

interface Reply {
  response?: { body?: { items?: { item?: Item | Item[] }; totalCount?: unknown } };
}

const BASE_URL = 'https://apis.data.go.kr/B090041/openapi/service/SpcdeInfoService';
const MAX_PAGES = 30;
const TRANSIENT = ['01', '02', '04', '05', '23'];
const KEY_FAULT = 'it refused the key; check KASI_SERVICE_KEY, and that the key is approved for this service';
const REQUEST_FAULT = 'it does not know this request; check KASI_BASE_URL, or update dispatch';
const QUOTA_FAULT = "the key's daily quota is used up";
const FAULTS: Record<string, string> = {
  10: REQUEST_FAULT,
  11: REQUEST_FAULT,
  12: 'the service is gone, or is not at this address; check KASI_BASE_URL, or update dispatch',
  20: KEY_FAULT,
  21: 'the key is suspended; see its page on data.go.kr',
  22: QUOTA_FAULT,
  30: KEY_FAULT,
  31: KEY_FAULT,
  32: "the key is not registered for this host's IP address; add it on data.go.kr",
  33: KEY_FAULT,
};

/** A whole year, which is empty while it is unpublished. Anything less than the whole throws. */
export async function fetchYear(kasi: Kasi, year: number): Promise<HolidayYear> {
  // Keyed by content, so that a server that repeats a page cannot reach the announced count.
  const items = new Map<string, Item>();
  for (let page = 1; ; page++) {
    const { total, found } = await fetchPage(kasi, year, page);
    const before = items.size;
    for (const item of found) items.set(JSON.stringify(item), item);
    if (items.size === total) return holidaysOf([...items.values()], year);
    if (items.size === before || items.size > total || page === MAX_PAGES) {
      throw new ExpectedError(`KASI announced ${total} days and sent ${items.size}`);
    }
  }
}

async function fetchPage(kasi: Kasi, year: number, page: number) {
  const url = new URL(kasi.baseUrl ?? BASE_URL);
  url.pathname = `${url.pathname.replace(/\/+$/, '')}/getRestDeInfo`;
  // The portal shows a key both raw and percent-encoded.
  const key = encodeURIComponent(decodeLeniently(kasi.key));
  url.search += `${url.search && '&'}serviceKey=${key}&solYear=${year}&numOfRows=100&pageNo=${page}&_type=json`;

  let reply = await kasi.get(url);
  if (TRANSIENT.includes(resultCodeOf(reply.body) ?? '')) {
    await systemClock.sleep(SECOND);
    reply = await kasi.get(url);
  }
  const code = resultCodeOf(reply.body);
  if (code !== undefined && code !== '00') {
    const advice = TRANSIENT.includes(code)
      ? 'try again later'
      : (FAULTS[code] ?? 'look it up on data.go.kr');
    throw new ExpectedError(`KASI answered with code ${code}: ${advice}`);
  }
  const body = code && reply.status === 200 ? parseJson(reply.body)?.response?.body : undefined;
  if (!body || !/^\d+$/.test(String(body.totalCount))) {
    const advice = adviceOnPlainReply(reply.status, reply.body);
    throw new ExpectedError(
      `KASI answered HTTP ${reply.status} without a list of days${advice ? `: ${advice}` : ''}`,
    );
  }
  return { total: Number(body.totalCount), found: [body.items?.item ?? []].flat() };
}

/** The gateway in front of the service also refuses in plain text, with no code. */
function adviceOnPlainReply(status: number, body: string): string | undefined {
  if (/quota exceeded/i.test(body)) return QUOTA_FAULT;
  if (status === 401 || status === 403 || /^\s*(unauthorized|forbidden)\s*$/i.test(body)) return KEY_FAULT;
  if (status === 429) return "too many requests, or the key's quota is used up; try again later";
  return status === 404 ? REQUEST_FAULT : undefined;
}

/** Errors come as JSON or as XML, whichever was asked for. */
function resultCodeOf(body: string): string | undefined {
  return /(?:returnReasonCode|resultCode)(?:"\s*:\s*"?|>)(\d{1,3})/.exec(body)?.[1]?.padStart(2, '0');
}

function parseJson(text: string): Reply | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function holidaysOf(items: Item[], year: number): HolidayYear {
  const names: HolidayYear = {};
  for (const item of items) {
    const [, month, day] = new RegExp(`^${year}(\\d\\d)(\\d\\d)$`).exec(String(item?.locdate)) ?? [];
    if (!day || (item.isHoliday !== 'Y' && item.isHoliday !== 'N')) {
      throw new ExpectedError(`KASI sent an item that is not a day of ${year}`);
    }
    if (item.isHoliday === 'N') continue;
    const date = parseDate(`${year}-${month}-${day}`);
    const name = String(item.dateName ?? 'holiday').slice(0, 100);
    names[date] = names[date] ? `${names[date]}, ${name}` : name;
  }
  return names;
}
