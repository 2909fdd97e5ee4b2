//go:build long

package test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"testing"
)

// inCalc is JavaScript that opens Calc, with the given arguments, as app.
const inCalc = `const app = await start(given.prepare + 'soffice ' + given.arguments);
	await find(app, { kind: 'table' });`

func (a *agent) inCalc(prepare, arguments, code string) string {
	a.t.Helper()
	return a.onDesktop(inCalc+code, map[string]string{"prepare": prepareOffice + prepare, "arguments": arguments})
}

func TestCalcsFirstLookIsShortAndHasTheCells(t *testing.T) {
	t.Parallel()
	_, a := withApplications(t)
	got := a.inCalc("", "--calc", `await app.typeText('Item\tCost\nRent\t1200\nFood\t350\nTotal\t=SUM(B2:B3)\n');
		await find(app, { title: 'B4', value: '1550' });
		await look(app)`)
	contains(t, got, "A1 Item | B1 Cost\n", "A4 Total | B4 1550 (=SUM(B2:B3))\n", "text = A5 ")
	lacks(t, got, "actions=[]", "= 0", "editable disabled")
	equal(t, strings.Count(got, "menu File"), 1)
	const halfOfTheFirstRelease = 3350
	if len(got) > halfOfTheFirstRelease {
		t.Errorf("the look has %d bytes:\n%s", len(got), got)
	}
}

func TestTheManualsSheet(t *testing.T) {
	t.Parallel()
	_, a := withApplications(t)
	var code string
	for _, found := range example.FindAllStringSubmatch(readFile(t, "../internal/jsapi/manual/pages/computer-use.md"), -1) {
		if strings.Contains(found[1], "LibreOffice") {
			code = found[1]
		}
	}
	contains(t, a.onDesktop("await sh(given);\n"+code, prepareOffice), `"Total"`, `"1600"`)
}

func TestCellsAreSetByAddressAndReadBack(t *testing.T) {
	t.Parallel()
	_, a := withApplications(t)
	got := a.inCalc("", "--calc", `
		await app.setCells('A1', [
			['Rental', 'Ren', 'INvoice', 0.1, "'007"],
			['=sum(d1:d1; 4)*2', '日本語 😀', 'two\nlines', '=1/0', null],
		]);
		console.log(JSON.stringify(await app.readCells()));
		console.log(JSON.stringify(await app.readCells('a2:d2', { formulas: true })));
		await app.setValue('C2', 'one line');
		await app.setValue('B900', 12);
		await app.setValue('A1', '');
		console.log(JSON.stringify([await app.readCells('A1:C2'), await app.readCells('B900')]));
		console.log(await failureOf(app.setCells('A5', [[1, '007', 3]])));
		console.log(await failureOf(app.readCells('A1:Z9999')));
		console.log(await failureOf(app.readCells('Sheet2.A1')));
		await app.typeText('half');
		await failureOf(app.setValue('A7', 1))`)
	contains(
		t,
		got,
		`[["Rental","Ren","INvoice","0.1","007"],["8.2","日本語 😀","two\nlines","#ERROR?",""]]`,
		`[["=SUM(D1:D1, 4)*2","日本語 😀","two\nlines","=1/0"]]`,
		`[[["","Ren","INvoice"],["8.2","日本語 😀","one line"]],[["12"]]]`,
		`NOT_SETTABLE: the cells before B5 were set, and none after it. There, "007" was entered in B5, which now holds "7"`,
		"LIMIT_EXCEEDED: A1:Z9999 has 259974 cells",
		"is not a cell's address",
		"a cell is being edited",
	)
}

func TestLookingAtASheetLeavesItsSelectionAlone(t *testing.T) {
	t.Parallel()
	_, a := withApplications(t)
	got := a.inCalc("", "--calc", `await app.setCells('A1', [[1, 2, '=SUM(A1:B1)'], [3, 4, '=SUM(A2:B2)']]);
		await app.click('A1:A2');
		console.log(await look(app));
		await app.pressKey('Delete');
		JSON.stringify(await app.readCells('A1:C2'))`)
	contains(t, got, "(=SUM(A1:B1))", "(=SUM(A2:B2))", `[["","2","2"],["","4","4"]]`)
}

func TestFrozenPanesAndSeveralSheetsReadAsTheyLook(t *testing.T) {
	t.Parallel()
	_, a := withApplications(t)
	got := a.inCalc("", "--calc", `await app.setCells('A1', [['Boat', 'Berth']]);
		await app.click('B2');
		await press(app, { title: 'Freeze Rows and Columns' });
		await app.setCells('A90', [['Tern', 12]]);
		console.log(await look(app));
		await press(app, { title: 'Add' });
		await find(app, { kind: 'table', title: /Sheet2/ });
		await app.setValue('A1', '=Sheet1.B90+1');
		console.log(JSON.stringify(await app.readCells()));
		await press(app, { title: 'Sheet1' });
		(await app.readCells()).length`)
	contains(t, got, "A1 Boat | B1 Berth\n", "A90 Tern | B90 12\n", `[["13"]]`, "=> 90")
	equal(t, strings.Count(got, "] table "), 1)
	lacks(t, got, "with columns up to")
}

func TestALongSheetSaysWhatItLeavesOut(t *testing.T) {
	t.Parallel()
	_, a := withApplications(t)
	got := a.inCalc(
		"seq 500 | sed 's/.*/&,boat &/' > boats.csv; soffice --headless --convert-to ods boats.csv; ",
		"boats.ods",
		`console.log(await look(app)); JSON.stringify((await app.readCells()).slice(498))`,
	)
	contains(t, got, "A1 1 | B1 boat 1\n", " rows", `[["499","boat 499"],["500","boat 500"]]`)
	lacks(t, got, "B400")
}

func TestSettingACellOfADocumentLeavesTheRest(t *testing.T) {
	t.Parallel()
	_, a := withApplications(t)
	got := a.onDesktop(`await computer.writeFile('t.html', '<p>Before<table border=1><tr><td>a<td></table><p>After');
		const app = await start(given + 'soffice --headless --convert-to odt:writer8 t.html; soffice t.odt');
		await app.setValue(await find(app, { kind: 'table_cell', title: 'B1' }), 'b');
		await app.readText(await find(app, { kind: 'document_text' }))`, prepareOffice)
	equal(t, got, "=> Before\na\nb\nAfter\n")
}

func TestAllOfALongDocumentCanBeRead(t *testing.T) {
	t.Parallel()
	_, a := withApplications(t)
	got := a.onDesktop(`const app = await start(given +
			'seq 300 | sed "s/^/Line /" > long.txt; soffice --headless --convert-to odt long.txt; soffice long.odt');
		await find(app, { value: 'Line 1' });
		await app.pressKey('ctrl+End');
		await find(app, { value: 'Line 300' });
		console.log(await look(app));
		await app.readText(await find(app, { kind: 'document_text' })) === await computer.readFile('long.txt')`, prepareOffice)
	contains(t, got, "showing what is in view; readText(", "=> true")
}

func TestCalcAndWriterAreFoundByEachOfTheirNames(t *testing.T) {
	t.Parallel()
	_, a := withApplications(t)
	got := a.onDesktop(`await sh(given);
		const calc = await computerUse.getApp('LibreOffice Calc'), writer = await computerUse.getApp('LibreOffice Writer');
		const titleOf = async (app) => (await look(app)).match(/^window: "(.*?)"/m)[1];
		const titles = [await titleOf(calc), await titleOf(writer), await titleOf(await computerUse.getApp('soffice'))];
		[...titles, await codeOf(calc.pressKey('Delete')), await codeOf(calc.setValue('A1', 1))].join()`, prepareOffice)
	equal(t, got, "=> Untitled 1 - LibreOffice Calc,Untitled 2 - LibreOffice Writer,Untitled 2 - LibreOffice Writer,"+
		"FOREGROUND_REQUIRED,FOREGROUND_REQUIRED")
}

func TestABudgetIsSavedAsXLSXAndUploaded(t *testing.T) {
	t.Parallel()
	uploaded := make(chan []byte, 1)
	site := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if file, _, err := r.FormFile("budget"); err == nil {
			data, _ := io.ReadAll(file)
			uploaded <- data
		}
		fmt.Fprint(
			w,
			`<!doctype html><form method=post enctype=multipart/form-data><input type=file name=budget><button>Send</button></form>`,
		)
	}))
	_, a := withApplications(t)
	contains(
		t,
		a.inCalc("", "--calc", `await app.setCells('A1', [['Rent', 1200], ['食費', 350], ['Total', '=SUM(B1:B2)']]);
		await app.pressKey('ctrl+s');
		await app.setValue(await find(app, { kind: 'text', title: 'Name:' }), '/home/cua/budget.xlsx');
		await press(app, { title: 'Save', kind: 'button' });
		await press(app, { title: /^Use Excel/, kind: 'button' });
		await sh('until unzip -t ~/budget.xlsx; do sleep 0.05; done');
		await page.goto('`+site+`');
		await page.locator('input').setInputFiles({ name: 'budget.xlsx', buffer: await computer.readBytes('/home/cua/budget.xlsx') });
		await page.getByText('Send').click(); 'sent'`),
		"=> sent",
	)

	eventually(t, "the upload", func() bool { return len(uploaded) > 0 })
	data := <-uploaded
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	must(t, err)
	sheet, err := fs.ReadFile(archive, "xl/worksheets/sheet1.xml")
	must(t, err)
	contains(t, string(sheet), "SUM(B1:B2)</f><v>1550</v>")
}
