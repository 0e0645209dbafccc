const { lasting } = require("../worker.cjs");

/** @typedef {(original: (...values: any[]) => any, values: any[], self: any) => unknown} Wrapper */

/** @type {WeakMap<object, Map<string, Wrapper>>} */
const wrappers = lasting("wrappers", () => new WeakMap());

/**
 * Send the calls of a method or a class through `wrapper`, for good: a test may leave work behind. A later
 * wrapper replaces an earlier one, so that Jest's copies of this package do not pile up.
 *
 * @param {any} owner
 * @param {string} name
 * @param {Wrapper} wrapper
 */
function wrap(owner, name, wrapper) {
  if (typeof owner?.[name] !== "function") return;
  const byName = wrappers.get(owner) ?? new Map();
  if (!byName.has(name)) {
    // A proxy keeps the function's properties, such as those of a spy.
    owner[name] = new Proxy(owner[name], {
      apply: (original, self, values) =>
        byName.get(name)(Function.prototype.bind.call(original, self), values, self),
      construct: (original, values, subclass) =>
        byName.get(name)(
          (/** @type {unknown[]} */ ...given) => Reflect.construct(original, given, subclass),
          values,
        ),
    });
  }
  wrappers.set(owner, byName.set(name, wrapper));
}

module.exports = { wrap };
