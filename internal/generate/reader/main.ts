// Reads a declaration file with the TypeScript compiler, and prints it as the JSON form of
// manifest.Manifest. readManifest in ../manifest.go bundles this program and runs it in Node.
import * as ast from 'typescript/ast';
import { API, type Checker, type Program } from 'typescript/sync';

// These are the only globals of Node that the program uses, so it does without @types/node.
declare const process: { env: Record<string, string | undefined>; exitCode?: number };
declare const console: { log(text: string): void; error(text: string): void };

/** A doc comment, split into its prose and the text after each tag. */
interface DocComment {
  text: string;
  tags: Map<string, string>;
}

/** One declaration of a member. An overloaded method has several. */
type Declaration = ast.MethodSignatureDeclaration | ast.PropertySignatureDeclaration;

/** A mistake in the declaration file. Its message starts with the file and line. */
class DeclarationError extends Error {
  constructor(node: ast.Node, message: string) {
    const file = node.getSourceFile();
    const line = file.text.slice(0, node.getStart()).split('\n').length;
    super(`${file.fileName}:${line}: ${message}`);
  }
}

function docComment(node: ast.Node, allowedTags: string[]): DocComment {
  const comment = node.jsDoc?.at(-1);
  const prose = (part?: ast.JSDoc | ast.JSDocTag): string =>
    (ast.getTextOfJSDocComment(part?.comment) ?? '').replace(/\s+/g, ' ').trim();
  const tags = new Map<string, string>();
  for (const tag of comment?.tags ?? []) {
    const name = tag.tagName.text;
    if (!allowedTags.includes(name)) throw new DeclarationError(node, `@${name} is not a tag that can be used here`);
    tags.set(name, prose(tag));
  }
  return { text: prose(comment), tags };
}

function tokensOf(node: ast.Node): ast.Node[] {
  const children = node.getChildren().filter((child) => !ast.isJSDoc(child));
  return children.length > 0 ? children.flatMap(tokensOf) : [node];
}

/** Returns a node's source as it would be written on one line, without comments. */
function oneLine(node: ast.Node): string {
  const tokens = tokensOf(node).filter((token) => token.getWidth() > 0);
  let line = '';
  let previous = '';
  for (const [i, token] of tokens.entries()) {
    const text = token.getText();
    const next = tokens[i + 1]?.getText() ?? '';
    const isTrailingSeparator = /^[,;]$/.test(text) && /^[)\]}>]?$/.test(next);
    const isLeadingOperator = /^[|&]$/.test(text) && /^([:(<[,]|=>)?$/.test(previous);
    if (isTrailingSeparator || isLeadingOperator) continue;
    const hasSpace = token.getLeadingTriviaWidth() > 0 && !/^[(<[]?$/.test(previous) && !/^[)\]>]$/.test(text);
    line += hasSpace ? ` ${text}` : text;
    previous = text;
  }
  return line;
}

function nameOf(declaration: Declaration): string {
  return declaration.name.getText().replace(/^'(.*)'$/, '$1');
}

function signatureOf(declaration: Declaration): string {
  // The method named "new" needs quotes in an interface, but not in a call.
  return oneLine(declaration).replace(/^(?:readonly )?'?([\w$]+)'?/, '$1');
}

function parametersOf(declaration: Declaration): readonly ast.ParameterDeclaration[] {
  return ast.isMethodSignatureDeclaration(declaration) ? declaration.parameters : [];
}

function isAsync(declaration: Declaration): boolean {
  if (!ast.isMethodSignatureDeclaration(declaration)) return false;
  const { type } = declaration;
  return type !== undefined && ast.isTypeReferenceNode(type) && type.typeName.getText() === 'Promise';
}

const isOptions = (parameter: ast.ParameterDeclaration): boolean => parameter.name.getText() === 'options';

/** Returns the property names of an options type. A union has those of all its alternatives. */
function optionKeys(checker: Checker, node: ast.TypeNode | undefined): string[] {
  if (!node) return [];
  if (ast.isUnionTypeNode(node)) return node.types.flatMap((alternative) => optionKeys(checker, alternative));
  const type = checker.getTypeFromTypeNode(node);
  if (!type || type.isIntrinsicType() || type.isLiteralType()) return [];
  return checker.getPropertiesOfType(type).map((property) => property.name);
}

/**
 * Returns the index of the options parameter, or -1. The options are checked by position, so an
 * overloaded method has one only if no overload takes something else there, or has it elsewhere.
 */
function optionsIndex(overloads: Declaration[]): number {
  const lists = overloads.map(parametersOf);
  const index = Math.max(...lists.map((parameters) => parameters.findIndex(isOptions)));
  const agree = lists.every((parameters) => parameters.every((parameter, i) => isOptions(parameter) === (i === index)));
  return agree ? index : -1;
}

/** Reads `@command NAME key=value ...`, and checks that the method can be forwarded. */
function readCommand(tag: string, declaration: Declaration): object {
  const [name, ...pairs] = tag.split(' ');
  if (!name || name.includes('=') || !pairs.every((pair) => /^\w+=[^=]+$/.test(pair)))
    throw new DeclarationError(declaration, 'write @command NAME, followed by any key=value pairs');
  if (!isAsync(declaration)) throw new DeclarationError(declaration, 'a @command method must return a Promise');
  const all = parametersOf(declaration);
  if (all.some((parameter) => parameter.dotDotDotToken || !ast.isIdentifier(parameter.name)))
    throw new DeclarationError(declaration, 'each parameter of a @command method must have a name of its own');
  if (all.slice(0, -1).some(isOptions))
    throw new DeclarationError(declaration, 'options must be the last parameter of a @command method');

  const params = all
    .filter((parameter) => !isOptions(parameter))
    .map((parameter) => ({
      name: parameter.name.getText(),
      type: parameter.type && oneLine(parameter.type),
      optional: parameter.questionToken ? true : undefined,
    }));
  const fixed = Object.fromEntries(pairs.map((pair) => pair.split('=')));
  return { name, fixed: pairs.length > 0 ? fixed : undefined, params: params.length > 0 ? params : undefined };
}

/** Reads one member. The tags of an overloaded method are those of its first declaration. */
function readMember(checker: Checker, first: Declaration, others: Declaration[]): object {
  const all = [first, ...others];
  const { text, tags } = docComment(first, ['needs', 'hidden', 'command']);
  const command = tags.get('command');
  if (command !== undefined && others.length > 0)
    throw new DeclarationError(first, 'a @command method cannot have overloads');
  if (tags.get('hidden')) throw new DeclarationError(first, 'put the description before @hidden');
  if (others.some((other) => isAsync(other) !== isAsync(first)))
    throw new DeclarationError(first, 'either every overload must return a Promise, or none');

  const optionsParameters = all.flatMap(parametersOf).filter(isOptions);
  const options = new Set(optionsParameters.flatMap((parameter) => optionKeys(checker, parameter.type)));
  const overloads = others.map((other) => ({
    signature: signatureOf(other),
    doc: docComment(other, []).text || undefined,
  }));
  return {
    name: nameOf(first),
    signature: signatureOf(first),
    doc: text || undefined,
    overloads: overloads.length > 0 ? overloads : undefined,
    needs: tags.get('needs'),
    hidden: tags.has('hidden') || undefined,
    async: isAsync(first) || undefined,
    optionsAt: optionsIndex(all),
    options: options.size > 0 ? [...options] : undefined,
    command: command === undefined ? undefined : readCommand(command, first),
  };
}

function readObject(checker: Checker, node: ast.InterfaceDeclaration): object {
  const declarations = node.members.map((member) => {
    if (ast.isMethodSignatureDeclaration(member) || ast.isPropertySignatureDeclaration(member)) return member;
    throw new DeclarationError(member, 'a member must be a method or a property');
  });
  const bases = node.heritageClauses?.flatMap((clause) => [...clause.types]) ?? [];
  const { tags } = docComment(node, ['at', 'page']);
  return {
    name: node.name.text,
    at: tags.get('at'),
    page: tags.get('page'),
    extends: bases.map((base) => base.getFirstToken()?.getText()).join(', ') || undefined,
    members: [...new Set(declarations.map(nameOf))].map((name) => {
      const [first, ...others] = declarations.filter((declaration) => nameOf(declaration) === name);
      return readMember(checker, first as Declaration, others);
    }),
  };
}

function readType(node: ast.TypeAliasDeclaration): object {
  const typeParams = node.typeParameters && `<${node.typeParameters.map(oneLine).join(', ')}>`;
  return { name: node.name.text, typeParams, definition: oneLine(node.type) };
}

function readManifest(program: Program, path: string): object {
  const file = program.getSourceFile(path);
  if (!file) throw new Error(`cannot read ${path}`);
  const [problem] = [...program.getSyntacticDiagnostics(path), ...program.getSemanticDiagnostics(path)];
  if (problem) throw new Error(`${path}:${file.text.slice(0, problem.pos).split('\n').length}: ${problem.text}`);
  const { checker } = program.getProject();
  return {
    types: file.statements.filter(ast.isTypeAliasDeclaration).map(readType),
    objects: file.statements.filter(ast.isInterfaceDeclaration).map((node) => readObject(checker, node)),
  };
}

const compiler = new API();
try {
  const path = process.env.DECLARATION_FILE ?? '';
  const program = compiler.createProgram([path], { strict: true, lib: ['lib.es2024.d.ts'], types: [] });
  console.log(JSON.stringify(readManifest(program, path), null, 2));
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 1;
} finally {
  compiler.close();
}
