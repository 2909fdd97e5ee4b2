// The methods that add handlers, which pages and contexts share. Their code is in parts/handlers.ts.
import type * as API from '../../manifest/api.d.ts';
import { requireType } from '../arguments.ts';
import { part } from '../parts.ts';
import type { Scope } from './context.ts';

export function addRoutingMethods<T>(
  { prototype }: { prototype: T },
  placeOf: (owner: T) => { scope: Scope; baseURL?: string },
): void {
  const methods: API.Routing & ThisType<T> = {
    route(url, handler, options) {
      const { scope, baseURL } = placeOf(this);
      return part('handlers').route(scope, baseURL, url, handler, options?.times);
    },
    unroute(url, handler) {
      return part('handlers').unroute(placeOf(this).scope, url, handler);
    },
    unrouteAll(options) {
      return part('handlers').unrouteAll(placeOf(this).scope, options?.behavior);
    },
    routeFromHAR(har, options) {
      const { scope, baseURL } = placeOf(this);
      return part('handlers').routeFromHAR(scope, baseURL, har, options);
    },
    routeWebSocket(url, handler) {
      const { scope, baseURL } = placeOf(this);
      return part('handlers').routeWebSocket(scope, baseURL, url, handler);
    },
    addInitScript(script, arg, options) {
      return part('handlers').addInitScript(placeOf(this).scope, script, arg, options?.exposeFunctions);
    },
    exposeBinding(name, callback) {
      return part('handlers').exposeBinding(placeOf(this).scope, name, callback);
    },
    exposeFunction(name, callback) {
      requireType(callback, 'function', 'what to expose');
      return part('handlers').exposeBinding(placeOf(this).scope, name, (_, ...args) => callback(...args));
    },
  };
  Object.assign(prototype as object, methods);
}
