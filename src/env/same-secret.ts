import { timingSafeEqual } from 'node:crypto';

/** Compares as many bytes as were offered, whatever they are, so that the time taken tells nothing of the secret. */
export function isSameSecret(offered: unknown, secret: string): boolean {
  if (typeof offered !== 'string') return false;
  const bytes = Buffer.from(offered);
  const isSameLength = bytes.length === Buffer.byteLength(secret);
  return timingSafeEqual(bytes, Buffer.allocUnsafe(bytes.length).fill(secret)) && isSameLength;
}
