// What the bundle takes from undici. Its own entry also loads fetch, WebSocket, mocks and caches, which would make a
// tick with a heartbeat a sixth slower.
import request from 'undici/lib/api/api-request.js';
import Client from 'undici/lib/dispatcher/client.js';

Client.prototype.request = request;

export { Client };
