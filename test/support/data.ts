import { readFileSync } from 'node:fs';

export function fixtureLines(name) {
  return readFileSync(new URL(`../fixtures/${name}`, import.meta.url), 'utf8')
    .trim()
    .split('\n');
}
