@echo off
set name=%1
path c:\sub;z:\
prompt $p$g$t
:again
if "%1"=="" goto end
if not exist sub\nul echo %name% %%
shift
goto again
:end
for %%f in (a *.txt) do call b %%f
lh exit3
if errorlevel 3 command /c ver
loadfix exit3
verify on
break off
exit
