/** Takes a hostname as `URL` gives it, which for HTTP has already turned `127.1` and its kin into dotted form. */
export function isLoopbackHost(hostname: string): boolean {
  return hostname === 'localhost' || hostname === '[::1]' || /^127(\.\d{1,3}){3}$/.test(hostname);
}
