import { setFlagsFromString } from 'node:v8';

// undici's parser is WebAssembly. Optimising it costs more time and memory than a whole tick does.
setFlagsFromString('--liftoff-only');
