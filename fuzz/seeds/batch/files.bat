md new
cd new
copy /b ..\a.txt+..\go.bat c.txt
ren c.txt *.bak
dir /b > list
type list | choice /c:yn Sure
dir \sub >> list
del *.*
cd ..
rd new
cls
rem z:
pause < a.txt
