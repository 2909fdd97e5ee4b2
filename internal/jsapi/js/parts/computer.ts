// agent.computer and agent.computerUse.
export { computer } from '../computer/computer.ts';
export { computerUse, requireComputer } from '../computer/use.ts';
