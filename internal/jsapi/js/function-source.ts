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
  // A method's name may be any identifier, a string, a number, or an expression in brackets.
  const mayBeMethod = !/^(async\s+)?function\b|^(async\s*)?\(/.test(source) && source.trimEnd().endsWith('}');
  // Such an expression is left out, since its variables have gone.
  const asMethod = `Object.values({ ${source.replace(/^((?:async)?[\s*]*)\[.*?\]\s*\(/s, '$1 method(')} })[0]`;
  return mayBeMethod && !compiles(`(${source})`) && compiles(asMethod) ? asMethod : `(${source}\n)`;
}
