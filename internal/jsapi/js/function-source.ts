// Turns the text of a function into an expression.

function compiles(expression: string): boolean {
  try {
    new Function(`return ${expression}`);
    return true;
  } catch {
    return false;
  }
}

/** The text of a method, such as "total(n) { ... }", is no expression by itself. */
export function asExpression(source: string): string {
  const mayBeMethod =
    /^(async\s+)?\*?\s*[\w$]+\s*\(/.test(source) && !/^(async\s+)?function\b|^async\s*\(/.test(source);
  return mayBeMethod && !compiles(`(${source})`) ? `Object.values({ ${source} })[0]` : `(${source}\n)`;
}
