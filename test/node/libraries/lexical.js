import { registerRichText } from '@lexical/rich-text';
import { $createParagraphNode, $createTextNode, $getRoot, createEditor } from 'lexical';
import { host, start } from './setup.js';

host.contentEditable = 'true';
host.role = 'textbox';
const editor = createEditor({ namespace: 'test' });
editor.setRootElement(host);
registerRichText(editor);
editor.update(() => $getRoot().append(...start.split('\n').map((line) => $createParagraphNode().append($createTextNode(line)))));
const linesOf = (root) => root.getChildren().map((block) => block.getTextContent());
window.held = () => editor.read(() => linesOf($getRoot()).join('\n'));
