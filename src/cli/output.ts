/** All that the CLI prints goes through here, where secrets are blanked and control characters made visible. */
import { writeSync } from 'node:fs';
import { styleText } from 'node:util';
import { codeOf, messageOf } from '../errors/cause.ts';
import { ExpectedError } from '../errors/expected.ts';
import { escapeControls } from '../errors/quote.ts';
import { REDACTED } from '../errors/redact.ts';

const COLOURS = {
  PASS: 'green',
  OK: 'green',
  RUN: 'green',
  SKIP: 'yellow',
  WARN: 'yellow',
  FAIL: 'red',
} as const;

let secrets: string[] = [];
const used = new Set<NodeJS.WriteStream>();

export function hide(values: string[]): void {
  // A value this short is no real secret, and blanking it would garble ordinary words.
  secrets = [...new Set([...secrets, ...values.filter((value) => value.length >= 12)])];
}

export function printable(text: string): string {
  return escapeControls(blanked(text));
}

/** Whole values only: a part of a secret URL, such as a check's name, may well be a job's name too. */
function blanked(text: string): string {
  return secrets.reduce((rest, secret) => rest.replaceAll(secret, REDACTED), text);
}

export function print(lines: string[]): void {
  if (lines.length === 0) return;
  const hasColour = process.stdout.isTTY && !process.env.NO_COLOR;
  const paint = (line: string) =>
    line.replace(/\b(PASS|OK|RUN|SKIP|WARN|FAIL)\b/, (word) =>
      styleText(COLOURS[word as keyof typeof COLOURS], word),
    );
  write(process.stdout, lines.map(printable).map(hasColour ? paint : String));
}

/** Prints a part of a long output, keeping its own line ends, and waits until it has been written. */
export async function printText(text: string): Promise<void> {
  write(process.stdout, [blanked(text).replace(/[^ -~\r\n]+/g, escapeControls)], '');
  await flushed();
}

export function printJson(value: unknown): void {
  write(process.stdout, [jsonText(value)]);
}

/** One JSON list from pages, each of which is written out before the next is read. */
export async function printJsonPages(pages: AsyncIterable<unknown[]>): Promise<void> {
  let before = '[';
  for await (const page of pages) {
    if (page.length === 0) continue;
    write(process.stdout, [before + page.map(jsonText).join(',')], '');
    before = ',';
    await flushed();
  }
  write(process.stdout, [before === '[' ? '[]' : ']']);
}

function jsonText(value: unknown): string {
  return printable(JSON.stringify(value, (_, each) => (typeof each === 'string' ? blanked(each) : each)));
}

/** A line of a command's wording. One that is not text is left out, so a line can be `condition && text`. */
export type OptionalLine = string | false | null | undefined;

/** The result of a command: its value with `--json`, and otherwise its wording. */
export function answer({ json }: { json?: boolean }, value: unknown, wording: () => OptionalLine[]): void {
  if (json) printJson(value);
  else print(wording().filter((line) => typeof line === 'string'));
}

export function printError(message: string): void {
  write(
    process.stderr,
    message.split('\n').map((line) => `dispatch: ${printable(line)}`),
  );
}

/** A system error, such as a full disk, says what it is. Any other that was not expected is a bug, and its stack will help. */
export function printFailure(error: unknown): void {
  const isBug = error instanceof Error && !(error instanceof ExpectedError) && !codeOf(error);
  printError((isBug && error.stack) || messageOf(error));
}

export function printWarning(message: string): void {
  write(process.stderr, [`dispatch: warning: ${printable(message)}`]);
}

/** The installed line sends all other output to cron.out, and names the descriptor that cron mails. */
export function printAlert(text: string): void {
  const lines = text.split('\n').map(printable);
  const mail = process.env.DISPATCH_MAIL_FD;
  if (mail) writeSync(Number(mail), `${lines.join('\n')}\n`);
  else write(process.stderr, lines);
}

export async function flushed(): Promise<void> {
  for (const stream of used) await new Promise((resolve) => stream.write('', resolve));
}

function write(stream: NodeJS.WriteStream, lines: string[], end = '\n'): void {
  // A reader that has gone, as `head` does, or a full disk, must not end a tick between two jobs.
  if (!used.has(stream)) used.add(stream.on('error', () => {}));
  stream.write(lines.join('\n') + end);
}
