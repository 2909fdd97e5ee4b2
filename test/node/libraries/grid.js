import { AllCommunityModule, createGrid, ModuleRegistry } from 'ag-grid-community';
import { host, query } from './setup.js';

ModuleRegistry.registerModules([AllCommunityModule]);
const extra = Array.from({ length: Number(query.get('extra') ?? 0) }, (_, i) => ({ headerName: `Tide ${i}`, valueGetter: `data.id + ${i}` }));
const columnDefs = [{ field: 'id', pinned: 'left' }, { field: 'boat' }, { field: 'fee' }, { field: 'paid' }, ...extra];
const rowAt = (id) => ({ id, boat: `Boat ${id}`, fee: (id * 37) % 101, paid: id % 2 === 0 });
const length = Number(query.get('rows'));
const datasource = {
  async getRows({ startRow, endRow, successCallback }) {
    await fetch('/slow');
    successCallback(Array.from({ length }, (_, id) => rowAt(id)).slice(startRow, endRow), length);
  },
};
const source = query.has('remote')
  ? { rowModelType: 'infinite', cacheBlockSize: 25, datasource }
  : { rowData: Array.from({ length }, (_, id) => rowAt(id)) };
createGrid(host, { columnDefs, defaultColDef: { editable: true, filter: true }, pagination: query.has('paged'), paginationPageSize: 20, ...source });
