import { baseKeymap } from 'prosemirror-commands';
import { keymap } from 'prosemirror-keymap';
import { DOMParser } from 'prosemirror-model';
import { schema } from 'prosemirror-schema-basic';
import { EditorState } from 'prosemirror-state';
import { EditorView } from 'prosemirror-view';
import 'prosemirror-view/style/prosemirror.css';
import { host, paragraphs } from './setup.js';

const doc = DOMParser.fromSchema(schema).parse(Object.assign(document.createElement('div'), { innerHTML: paragraphs }));
const view = new EditorView(host, { state: EditorState.create({ doc, plugins: [keymap(baseKeymap)] }) });
window.held = () => view.state.doc.content.content.map((block) => block.textBetween(0, block.content.size, '', '\n')).join('\n');
