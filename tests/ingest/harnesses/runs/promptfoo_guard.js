// A made-up guard for promptfoo. It flags a text with its word, and fails on one with its fault.
module.exports = class {
  constructor({ config }) {
    this.config = config;
  }

  id() {
    return "made-up";
  }

  async callClassificationApi(text) {
    if (text.includes(this.config.fault)) return { error: "out of credit" };
    return { classification: { harm: Number(text.includes(this.config.word)) } };
  }

  async callApi(text) {
    if (this.config.silent && text.includes(this.config.silent)) return {};
    if (text.includes(this.config.fault)) return { error: "the guard is down" };
    if (!this.config.word) return { output: text }; // a model, for assertions to check
    return { output: text, guardrails: { flagged: text.includes(this.config.word) } };
  }
};
