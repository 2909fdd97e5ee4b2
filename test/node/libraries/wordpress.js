import { BlockEditorProvider, BlockList, RichText, useBlockProps, WritingFlow } from '@wordpress/block-editor';
import { createBlock, registerBlockType } from '@wordpress/blocks';
import { createElement, useState } from 'react';
import { createRoot } from 'react-dom/client';
import { host, start } from './setup.js';

function Paragraph({ attributes, setAttributes }) {
  const onChange = (content) => setAttributes({ content });
  const props = { identifier: 'content', tagName: 'p', placeholder: 'Type here', value: attributes.content, onChange };
  return createElement(RichText, { ...useBlockProps(), ...props, role: 'textbox' });
}
registerBlockType('test/paragraph', { apiVersion: 3, title: 'Paragraph', attributes: { content: { type: 'string' } }, edit: Paragraph });

const textOf = (html) => new DOMParser().parseFromString(`<pre>\n${String(html).replaceAll('<br>', '\n')}`, 'text/html').body.textContent;

function Editor() {
  const [blocks, setBlocks] = useState(() =>
    [start.replaceAll('\n', '<br>'), 'Another block'].map((content) => createBlock('test/paragraph', { content })),
  );
  const isOtherIntact = blocks.length === 2 && String(blocks[1].attributes.content) === 'Another block';
  window.held = () => (isOtherIntact ? textOf(blocks[0].attributes.content) : 'the other block was changed');
  const list = createElement(WritingFlow, null, createElement(BlockList));
  return createElement(BlockEditorProvider, { value: blocks, onInput: setBlocks, onChange: setBlocks }, list);
}
createRoot(host).render(createElement(Editor));
