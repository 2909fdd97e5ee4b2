// Routes, exposed functions, locator handlers and init scripts, all of which outlast their cell.
export {
  addInitScript,
  addLocatorHandler,
  exposeBinding,
  exposeFunctionsIn,
  removeLocatorHandler,
} from '../handlers/functions.ts';
export { invoke } from '../handlers/registry.ts';
export { route, routeFromHAR, unroute, unrouteAll } from '../handlers/route.ts';
export { receiveSocketNote, routeWebSocket } from '../handlers/socket-route.ts';
