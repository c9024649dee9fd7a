BEGIN TRANSACTION;
CREATE TABLE offchart_participants (
	number INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	pseudonym TEXT NOT NULL, 
	code_hash TEXT NOT NULL, 
	seeded_by TEXT, 
	consented_at DOUBLE NOT NULL, 
	active_at DOUBLE NOT NULL, 
	UNIQUE (pseudonym), 
	UNIQUE (code_hash)
);
INSERT INTO "offchart_participants" VALUES(1,'p80cd532cefd8','3ba3f5f43b92602683c19aee62a20342b084dd5971ddd33808d81a328879a547','favorites',1.79831498799643063547e+09,1.79831498825075173373e+09);
INSERT INTO "offchart_participants" VALUES(2,'pdd8e73266d5f','bdb339768bc5e4fecbe55a442056919b2b325907d49bcbf3bf8de13781996a83','favorites',1.79831498826780796047e+09,1.79831498843844342231e+09);
INSERT INTO "offchart_participants" VALUES(3,'pbcffd165cfca','cd93782b7fb95559de14f738b65988af85d41dc1565f7c7d1ed2d035665b519c','favorites',1.7983149884552788734e+09,1.79831498855701279633e+09);
CREATE TABLE offchart_study (
	id TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "offchart_study" VALUES('8e00d2d35dd0a85ac2826f5e8affaf53');
CREATE TABLE offchart_trials (
	participant INTEGER NOT NULL, 
	position INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	item TEXT, 
	arms JSON NOT NULL, 
	asked_rating INTEGER, 
	familiarity TEXT, 
	rating INTEGER, 
	listened DOUBLE, 
	replays INTEGER, 
	answered_at DOUBLE, 
	PRIMARY KEY (participant, position), 
	FOREIGN KEY(participant) REFERENCES offchart_participants (number) ON DELETE CASCADE
);
INSERT INTO "offchart_trials" VALUES(1,1,'f5b40ce57b673b8d05a3664c','item01','["near-arm"]',NULL,'unknown',1,0.0,0,1.79831498809067296977e+09);
INSERT INTO "offchart_trials" VALUES(1,2,'8a86bf2c1c848c5eb126279a',NULL,'[]',2,'unknown',2,0.0,0,1.7983149881269388199e+09);
INSERT INTO "offchart_trials" VALUES(1,3,'d956153f0224e43a4fc14add','item03','["near-arm", "far-arm"]',NULL,'unknown',5,0.0,0,1.79831498816015100477e+09);
INSERT INTO "offchart_trials" VALUES(1,4,'bae09e67650d521325677fdb','item02','["near-arm"]',NULL,'unknown',2,0.0,0,1.79831498818808913227e+09);
INSERT INTO "offchart_trials" VALUES(1,5,'6ea2a5a1e3a40137458b20ef','item10','["far-arm"]',NULL,'unknown',4,0.0,0,1.79831498821713662151e+09);
INSERT INTO "offchart_trials" VALUES(1,6,'465fbd16412ee36ceb13dca8','item11','["far-arm"]',NULL,'unknown',1,0.0,0,1.79831498825075173373e+09);
INSERT INTO "offchart_trials" VALUES(2,1,'146493185b3e5afb0f0d8c78','item03','["near-arm"]',NULL,'unknown',1,0.0,0,1.79831498831773924822e+09);
INSERT INTO "offchart_trials" VALUES(2,2,'523f9a24c56e94c6406b706e',NULL,'[]',1,'song',1,0.0,0,1.79831498834267091745e+09);
INSERT INTO "offchart_trials" VALUES(2,3,'808db2a1e5b24c01a08d5382','item04','["near-arm", "far-arm"]',NULL,'unknown',2,0.0,0,1.79831498836677074431e+09);
INSERT INTO "offchart_trials" VALUES(2,4,'83492ac69ab35719599302be','item11','["far-arm"]',NULL,'unknown',5,0.0,0,1.79831498839054870599e+09);
INSERT INTO "offchart_trials" VALUES(2,5,'0593a8bc38da853a24a92de5','item02','["near-arm"]',NULL,'unknown',3,0.0,0,1.79831498841434121128e+09);
INSERT INTO "offchart_trials" VALUES(2,6,'4536dd0d85141602981b7087','item12','["far-arm"]',NULL,'unknown',1,0.0,0,1.79831498843844342231e+09);
INSERT INTO "offchart_trials" VALUES(3,1,'603a79424bed16b6f7f5af32','item04','["near-arm"]',NULL,'unknown',1,0.0,0,1.79831498849825668333e+09);
INSERT INTO "offchart_trials" VALUES(3,2,'912aa8ea637ee1a668281f48',NULL,'[]',1,'unknown',1,0.0,0,1.79831498852824902537e+09);
INSERT INTO "offchart_trials" VALUES(3,3,'92acb2e5b99cf2962af8cd1c','item13','["far-arm"]',NULL,'unknown',4,0.0,0,1.79831498855701279633e+09);
INSERT INTO "offchart_trials" VALUES(3,4,'e5bd2c61d7e75927712cf681','item12','["far-arm"]',NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "offchart_trials" VALUES(3,5,'77ac5491a683703922e5730e','item05','["near-arm", "far-arm"]',NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "offchart_trials" VALUES(3,6,'bd7e3e1fe054b82058cb0373','item03','["near-arm"]',NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE offchart_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT offchart_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "offchart_version" VALUES('1');
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('offchart_participants',3);
COMMIT;
