// JSON whose numbers keep the digits that they have on the wire, which JavaScript would round.

class Digits {
  constructor(source) {
    this.source = source;
  }

  toJSON() {
    return JSON.rawJSON(this.source);
  }

  toString() {
    return this.source;
  }
}

export const parseExactly = (text) =>
  JSON.parse(text, (key, value, { source } = {}) =>
    typeof value === "number" && source && source !== String(value) ? new Digits(source) : value,
  );
